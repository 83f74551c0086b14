// Drives LANES stages from inputs.hex, and prints each one's output after each edge.
module bench;
  parameter LANES = 1, CYCLES = 1, WIDTH = 1;
  reg [31:0] inputs [0:4 * LANES * CYCLES - 1];
  reg clock = 0;
  reg [8 * LANES - 1:0] a, b;
  reg [32 * LANES - 1:0] u, v;
  wire [WIDTH * LANES - 1:0] y;
  integer cycle, lane, first;

  stage stages [LANES - 1:0] (.clock(clock), .a(a), .b(b), .u(u), .v(v), .y(y));

  initial begin
    $readmemh("inputs.hex", inputs);
    for (cycle = 0; cycle < CYCLES; cycle = cycle + 1) begin
      clock = 0;
      for (lane = 0; lane < LANES; lane = lane + 1) begin
        first = 4 * (LANES * cycle + lane);
        a[8 * lane +: 8] = inputs[first];
        b[8 * lane +: 8] = inputs[first + 1];
        u[32 * lane +: 32] = inputs[first + 2];
        v[32 * lane +: 32] = inputs[first + 3];
      end
      #1 clock = 1;
      #1 for (lane = 0; lane < LANES; lane = lane + 1) $display("%b", y[WIDTH * lane +: WIDTH]);
    end
  end
endmodule
