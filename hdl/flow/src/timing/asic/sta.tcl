# Each result is a line of fields between tabs. Times are in picoseconds.
proc result {args} { puts [join [linsert $args 0 nearbank] "\t"] }

# The libraries' buffers, in the order of the numbers in their names.
proc buffers {} {
  set names {}
  foreach cell [get_lib_cells -quiet */*] {
    if {[get_property $cell is_buffer]} { lappend names [get_name $cell] }
  }
  foreach name [lsort -dictionary $names] { result $name }
}

# The port that a bit belongs to.
proc bus {bit} { lindex [split $bit {[}] 0 }

# The paths pass an `input` or an `output`, or lie `within` the module and have no port.
proc slowest {module way port args} {
  foreach end [lrange [find_timing_paths {*}$args -sort_by_slack] 0 0] {
    set from [get_full_name [get_property $end startpoint]]
    result $module $way $port [expr {$::period - [get_property $end slack]}] $from [get_full_name [[$end vertex] pin]]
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
    if {[string match *_cells.* $name]} { lappend launches $port } { dict lappend inputs [bus $name] $port }
    set_input_delay 0 -clock clock $port
  }
  foreach port [all_outputs] {
    set name [get_full_name $port]
    if {[string match *_CLK $name]} continue
    if {[string match *_cells.* $name]} { lappend captures $port } { dict lappend outputs [bus $name] $port }
    set_output_delay 0 -clock clock $port
  }
  dict for {name bits} $inputs { set_driving_cell -lib_cell $driver $bits }
  if {[llength $launches] && [llength $captures]} { slowest $module within {} -from $launches -to $captures }
  dict for {name bits} $inputs { slowest $module input $name -from $bits }
  dict for {name bits} $outputs { slowest $module output $name -to $bits }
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
