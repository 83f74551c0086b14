// An output's arbiter, with any requests from its thirteen queues.
`include "properties.vh"

module harness (input wire clock, input wire [12:0] wanted);
  reg [1:0] started = 0;
  wire [12:0] requests = started[1] ? wanted : 13'd0;
  wire [12:0] grant;
  wire granted;
  arbiter_13 block (.clock, .reset(!started[1]), .contenders(13'h1fff), .requests, .grant, .granted);

  // Requests in the two cycles after a winning one do not count.
  reg [12:0] counted = 0;
  reg was_granted = 0;
  always @(posedge clock) begin
    started <= {started[0], 1'b1};
    was_granted <= granted;
    counted <= granted || was_granted ? 13'd0 : requests;
  end

  `CLAIM((grant & (grant - 13'd1)) == 0)
  `CLAIM((grant & ~counted) == 0)
  `CLAIM(granted == |counted && granted == |grant)
  `GOAL(&counted && grant[12])
endmodule
