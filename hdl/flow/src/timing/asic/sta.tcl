# Each result is a line of fields between tabs. Times are in picoseconds.
proc result {args} { puts [join [concat nearbank $args] "\t"] }

# The libraries' buffers, in the order of the numbers in their names.
proc buffers {} {
  set names {}
  foreach cell [get_lib_cells -quiet */*] {
    if {[get_property $cell is_buffer]} { lappend names [get_name $cell] }
  }
  foreach name [lsort -dictionary $names] { result $name }
}

proc slowest {module kind starts ends} {
  if {![llength $starts] || ![llength $ends]} return
  foreach end [lrange [find_timing_paths -from $starts -to $ends -sort_by_slack] 0 0] {
    set from [get_full_name [get_property $end startpoint]]
    result $module $kind [expr {$::period - [get_property $end slack]}] $from [get_full_name [[$end vertex] pin]]
  }
}

# The memories have been cut out, so their ports are among the module's. They count as registers that take no time.
proc time_module {module driver} {
  read_verilog $module.cells.v
  link_design $module
  create_clock -name clock -period $::period [get_ports -quiet clock]
  lassign [list [all_registers -clock_pins] [all_registers -data_pins] {} {}] launches captures inputs outputs
  foreach port [all_inputs] {
    set name [get_full_name $port]
    if {$name eq "clock"} continue
    lappend [expr {[string match *_cells.* $name] ? "launches" : "inputs"}] $port
    set_input_delay 0 -clock clock $port
  }
  foreach port [all_outputs] {
    set name [get_full_name $port]
    if {[string match *_CLK $name]} continue
    lappend [expr {[string match *_cells.* $name] ? "captures" : "outputs"}] $port
    set_output_delay 0 -clock clock $port
  }
  if {[llength $inputs]} { set_driving_cell -lib_cell $driver $inputs }
  slowest $module inner $launches $captures
  slowest $module input $inputs [concat $captures $outputs]
  slowest $module output $launches $outputs
}

# Any period will do: a path's time is that less its slack.
set period 1000
# OpenSTA exits with 0 whatever happens, so an error is a result too.
if {[catch {
  foreach library {{libraries}} {
    set known [llength [get_lib_cells -quiet */*]]
    read_liberty $library
    if {[llength [get_lib_cells -quiet */*]] == $known} { error "$library has no cells that OpenSTA can read" }
  }
  set_cmd_units -time ps
  {calls}
} message]} {
  result error $message
}
exit
