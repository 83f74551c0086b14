// One end of a serial link, on a board's two clocks. It is the exported `serial_link`, but for the catcher's clock.
//
//   nearbank export serial-link --prefix link_ --out build/link
module serial_end (
  // The router's clock, which is also that of the transceiver's sending side.
  input  wire clock,
  input  wire reset,
  input  wire [63:0] from_router_data,
  input  wire [6:0] from_router_control,
  output wire [63:0] to_router_data,
  output wire [6:0] to_router_control,
  output wire [63:0] tx_data,
  output wire [2:0] status,
  // The transceiver's recovered clock.
  input  wire rx_clock,
  input  wire [63:0] rx_data,
  output wire rx_slip
);
  // All that crosses between the clocks. Limit these wires' delay to a period of the faster clock.
  wire [1170:0] caught;
  wire [10:0] taken;

  link_serial_core core (
    .clock(clock), .reset(reset), .tx_data(tx_data), .status(status), .caught(caught), .taken(taken),
    .from_router_data(from_router_data), .from_router_control(from_router_control),
    .to_router_data(to_router_data), .to_router_control(to_router_control)
  );
  link_serial_catcher catcher (
    .clock(rx_clock), .rx_data(rx_data), .rx_slip(rx_slip), .caught(caught), .taken(taken)
  );
endmodule
