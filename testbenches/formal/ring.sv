// Whole routers in a ring along x+, with nodes that inject and take packets whenever they like.
//
// The links carry the routers' own framing and credits, but any heads at all. So at every hop a packet may have any
// length, and may go on or leave the ring. That covers every real packet, and the flit memories drop out of the proof.
`include "properties.vh"

module harness #(parameter NODES = `NODES, SLOTS = `SLOTS) (
  input wire clock,
  input wire [NODES - 1:0] injects, frees,
  input wire [4 * NODES - 1:0] stays, ring_followers, node_followers
);
  // Bits of a link's control, and of a route.
  localparam HEAD = 1, CREDIT = 3, FURTHER_ALONG_X = 6;

  // No input has any effect until the reset is over.
  reg [4:0] age = 0;
  wire running = age == `QUIET_CYCLES;
  always @(posedge clock) age <= age + !running;

  wire [6:0] forward [0:NODES - 1], backward [0:NODES - 1];
  // The slots in use in the ring's queues, up to each node.
  wire [4:0] total [0:NODES];
  assign total[0] = 0;

  genvar n;
  generate for (n = 0; n < NODES; n = n + 1) begin : node
    localparam NEXT = (n + 1) % NODES, BEFORE = (n + NODES - 1) % NODES;
    // Four inputs for one choice make packets seldom leave, so that random simulation fills the ring.
    wire goes_on = |stays[4 * n +: 4];
    wire [63:0] ring_head = ring_followers[4 * n +: 4] << 24 | goes_on << FURTHER_ALONG_X;
    // The routers are told that the ring has eight nodes, so that x+ is the shorter way to the next.
    wire [63:0] node_head = (running ? node_followers[4 * n +: 4] << 24 : 64'd0) | (n + 1);
    wire [6:0] node_control = frees[n] << CREDIT | {2{injects[n]}};
    router block (
      .clock, .reset(age == 0), .flow({1'b0, 3'(SLOTS)}),
      .position_0(5'(n)), .position_1(5'd0), .position_2(5'd0), .size_0(6'd8), .size_1(6'd1), .size_2(6'd1),
      .outgoing_0_control(forward[n]), .incoming_0_control(backward[NEXT]), .incoming_0_data(64'd0),
      .outgoing_1_control(backward[n]), .incoming_1_control(forward[BEFORE]),
      .incoming_1_data(running ? ring_head : 64'd0),
      .incoming_2_control(7'd0), .incoming_3_control(7'd0), .incoming_4_control(7'd0), .incoming_5_control(7'd0),
      .incoming_2_data(64'd0), .incoming_3_data(64'd0), .incoming_4_data(64'd0), .incoming_5_data(64'd0),
      .incoming_6_control(running ? node_control : 7'd0), .incoming_6_data(node_head)
    );

    // Packets that have left this router along the ring, and whose credits have not come back.
    reg [2:0] in_use = 0;
    always @(posedge clock) in_use <= in_use + forward[n][HEAD] - backward[NEXT][CREDIT];
    assign total[n + 1] = total[n] + in_use;
    `CLAIM(in_use <= SLOTS)
  end endgenerate

  `CLAIM(total[NODES] < NODES * SLOTS)
  `GOAL(total[NODES] == NODES * SLOTS - 1)
endmodule
