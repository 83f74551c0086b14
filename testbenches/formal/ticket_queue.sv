// The list of packets in a router's queue, with a sender that spends four credits, any reader, and any reset.
`include "properties.vh"

module harness (input wire clock, reset, wants_push, wants_pop, picks, input wire [21:0] ticket);
  reg [2:0] held = 0, ahead = 0;
  wire occupied;
  wire [21:0] front;
  wire push = wants_push && held < 4, pop = wants_pop && occupied;
  ticket_queue block (.clock, .reset, .push, .ticket, .pop, .occupied, .front);

  // One ticket, which may be any, is followed through the queue.
  reg following = 0, was_full = 0;
  reg [21:0] followed = 0;
  always @(posedge clock) begin
    held <= held + push - pop;
    was_full <= was_full || held == 4;
    if (!following) {following, followed, ahead} <= {push && picks, ticket, held - pop};
    else if (pop) {following, ahead} <= {ahead != 0, ahead - 3'd1};
    if (reset) {held, following, was_full} <= 0;
  end

  `CLAIM(occupied == (held != 0))
  `CLAIM(!(following && ahead == 0) || front == followed)
  `GOAL(was_full && following && ahead == 0 && held == 1)
endmodule
