// The outputs and bidders of deep routers in a ring along x+, with counters in place of the queues.
//
// A packet reaches the front of its queue after any delay, and goes on or leaves the ring. Its credit returns after any
// delay. The node and an adaptive queue may want to enter at any time. Lengths, urgency and adaptive credits are free.
`include "properties.vh"

module harness #(parameter NODES = `NODES, SLOTS = `SLOTS, LONGEST = `LONGEST) (
  input wire clock,
  input wire [NODES - 1:0] returns, adaptive_returns, entry_waits, ring_drains, throttled,
  input wire [3 * NODES - 1:0] at_front, may_adapt, urgent, has_followers, reads_on,
  input wire [4 * NODES - 1:0] stays
);
  // Bits of a link's control, and the three queues: the ring's own, the node's and the adaptive one.
  localparam CREDIT = 3, ADAPTIVE_CREDIT = 4, RING = 1, NODE = 6, ADAPTIVE = 8;
  localparam [8:0] BUFFER = SLOTS * LONGEST;

  function [14:0] by_queue(input [2:0] flags);
    by_queue = flags[0] << RING | flags[1] << NODE | flags[2] << ADAPTIVE;
  endfunction

  reg running = 0;
  always @(posedge clock) running <= 1;

  // A packet takes a slot in the next router's queue, and one frees its slot in this router's.
  wire [NODES - 1:0] sends, frees;
  // The slots in use in each queue, and in all up to it.
  wire [3:0] in_use [0:NODES - 1];
  wire [5:0] total [0:NODES];
  assign total[0] = 0;

  genvar n, q;
  generate for (n = 0; n < NODES; n = n + 1) begin : node
    localparam NEXT = (n + 1) % NODES, BEFORE = (n + NODES - 1) % NODES;
    reg [3:0] held = 0, owed = 0;
    wire [6:0] opening;
    wire [14:0] grant;
    wire [2:0] requests, adapts;
    // Four inputs for one choice make packets seldom leave, so that random simulation fills the ring.
    wire leaves = stays[4 * n +: 4] == 0, gives = returns[n] && owed != 0;

    for (q = 0; q < 3; q = q + 1) begin : queue
      wire occupied = at_front[3 * n + q] && (q != 0 || in_use[BEFORE] != 0 && !leaves);
      wire [6:0] request;
      bidder bids (
        .front({3'd0, occupied, 14'd0, may_adapt[3 * n + q], 7'd1}),
        .open({7'(opening[6]), 7'(opening[5]), 7'(opening[4]), 7'(opening[3]), 7'(opening[2]), 7'(opening[1]), 7'(opening[0])}),
        .without_entry(7'(q == 0)), .throttled(q == 1 && throttled[n]), .request(request), .adapts(adapts[q])
      );
      assign requests[q] = request[0];
    end

    deep_output block (
      .clock, .reset(!running), .flow({2'b00, BUFFER, 9'(2 * LONGEST), 9'(LONGEST), BUFFER}),
      .is_local(1'b0), .is_metered(1'b1), .straight(by_queue(3'b001)),
      .returned(7'(gives) << CREDIT | 7'(adaptive_returns[n]) << ADAPTIVE_CREDIT), .requests(by_queue(requests)),
      .bids({by_queue(reads_on[3 * n +: 3]), by_queue(has_followers[3 * n +: 3]), by_queue(adapts), by_queue(urgent[3 * n +: 3])}),
      .entry_waits(entry_waits[n]), .ring_drains(ring_drains[n]), .opening, .grant
    );

    assign sends[n] = |(grant & ~by_queue(adapts));
    assign frees[n] = grant[RING] || leaves && in_use[BEFORE] != 0;
    always @(posedge clock) begin
      held <= held + sends[n] - frees[NEXT];
      owed <= owed + frees[NEXT] - gives;
    end
    assign in_use[n] = held, total[n + 1] = total[n] + held;
    `CLAIM(held + owed <= SLOTS)
    `CLAIM((grant & grant - 15'd1) == 0)
  end endgenerate

  `CLAIM(total[NODES] < NODES * SLOTS)
  `GOAL(total[NODES] == NODES * SLOTS - 1)
endmodule
