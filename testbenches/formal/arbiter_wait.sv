// The same arbiter. From when a queue first loses until it wins, no rival beats it twice. So it loses at most twelve
// times, even if it asks only now and then.
`include "properties.vh"

module harness (input wire clock, input wire [12:0] wanted, input wire [3:0] any_waiter, any_rival);
  reg [1:0] started = 0;
  wire [12:0] requests = started[1] ? wanted : 13'd0;
  wire [12:0] grant;
  wire granted;
  arbiter_13 block (.clock, .reset(!started[1]), .contenders(13'h1fff), .requests, .grant, .granted);

  // The two may be any, and are chosen in the first cycle.
  reg [12:0] waiter = 0, rival = 0, asked = 0;
  reg has_lost = 0;
  wire wins = |(grant & waiter);
  wire loses = |(asked & waiter) && |(grant & rival & ~waiter);
  always @(posedge clock) begin
    started <= {started[0], 1'b1};
    if (!started[0]) {waiter, rival} <= {13'd1 << any_waiter, 13'd1 << any_rival};
    asked <= requests;
    has_lost <= !wins && (has_lost || loses);
  end

  `CLAIM(!(has_lost && loses))
  `GOAL(has_lost && wins && &asked)
endmodule
