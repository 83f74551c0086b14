// Whole deep routers in a ring along x+, with nodes that inject and take packets whenever they like.
//
// As in ring.sv, the links carry the routers' own framing and credits, but any heads at all. Every packet is ordered.
`include "properties.vh"

module harness #(parameter NODES = `NODES, SLOTS = `SLOTS, LONGEST = `LONGEST) (
  input wire clock,
  input wire [NODES - 1:0] injects, frees, ring_followers, node_followers,
  input wire [4 * NODES - 1:0] stays
);
  // Bits of a link's control.
  localparam HEAD = 1, CREDIT = 3;
  localparam [8:0] BUFFER = SLOTS * LONGEST;

  // No input has any effect until the reset is over.
  reg [4:0] age = 0;
  wire running = age == `QUIET_CYCLES;
  always @(posedge clock) age <= age + !running;

  wire [6:0] forward [0:NODES - 1], backward [0:NODES - 1], ejected [0:NODES - 1];
  // The slots in use in the ring's queues, up to each node.
  wire [4:0] total [0:NODES];
  assign total[0] = 0;

  genvar n;
  generate for (n = 0; n < NODES; n = n + 1) begin : node
    localparam NEXT = (n + 1) % NODES, BEFORE = (n + NODES - 1) % NODES;
    // The routers are told that the ring has eight nodes, so that x+ is the shorter way to the next. Four inputs for one
    // choice make packets seldom leave, so that random simulation fills the ring.
    wire [31:0] ring_head = ring_followers[n] << 24 | (|stays[4 * n +: 4] ? n + 1 : n);
    wire [31:0] node_head = (running && node_followers[n]) << 24 | (n + 1);

    // The node keeps to its credits, and returns only those that it owes.
    reg [2:0] sent = 0;
    reg owes = 0;
    wire sends = running && injects[n] && sent == 0, gives = running && frees[n] && owes;
    always @(posedge clock) begin
      sent <= sent + sends - ejected[n][CREDIT];
      owes <= ejected[n][HEAD] || owes && !gives;
    end

    deep_router block (
      .clock, .reset(age == 0), .flow({2'b01, 9'(LONGEST), 9'(LONGEST), 9'(LONGEST), BUFFER}),
      .has_node(1'b1), .tree(12'd0), .links_down(6'd0), .load(26'd0),
      .position_0(5'(n)), .position_1(5'd0), .position_2(5'd0), .size_0(6'd8), .size_1(6'd1), .size_2(6'd1),
      .outgoing_0_control(forward[n]), .incoming_0_control(backward[NEXT] & 7'b1101000), .incoming_0_data(32'd0),
      .outgoing_1_control(backward[n]), .incoming_1_control(forward[BEFORE]),
      .incoming_1_data(running ? ring_head : 32'd0),
      .incoming_2_control(7'd0), .incoming_3_control(7'd0), .incoming_4_control(7'd0), .incoming_5_control(7'd0),
      .incoming_2_data(32'd0), .incoming_3_data(32'd0), .incoming_4_data(32'd0), .incoming_5_data(32'd0),
      .incoming_6_control(7'(gives) << CREDIT | {2{sends}}), .incoming_6_data(node_head), .outgoing_6_control(ejected[n])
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
