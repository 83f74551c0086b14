// Three routers in a ring along x, each with its AXI4-Stream ports left for the test to drive and watch.
module ring (
  input wire clock,
  input wire reset
);
  localparam NODES = 3;

  // What each node sends towards x+ (link 0) and towards x- (link 1).
  wire [63:0] up_data [0:NODES - 1], down_data [0:NODES - 1];
  wire [6:0] up_control [0:NODES - 1], down_control [0:NODES - 1];

  genvar n;
  generate
    for (n = 0; n < NODES; n = n + 1) begin : node
      localparam [4:0] X = n;
      localparam [5:0] SIZE = NODES;
      localparam NEXT = (n + 1) % NODES, PREVIOUS = (n + NODES - 1) % NODES;

      reg s_axis_tvalid = 0, s_axis_tlast = 0, m_axis_tready = 0;
      reg [63:0] s_axis_tdata = 0;
      reg [7:0] s_axis_tkeep = 0;
      reg [15:0] s_axis_tdest = 0;
      wire s_axis_tready, m_axis_tvalid, m_axis_tlast;
      wire [63:0] m_axis_tdata;
      wire [7:0] m_axis_tkeep;
      wire [15:0] m_axis_tid;

      `ROUTER router (
        .clock(clock), .reset(reset), .flow(4'd4), .status(),
        .position_0(X), .position_1(5'd0), .position_2(5'd0),
        .size_0(SIZE), .size_1(6'd1), .size_2(6'd1),

        .outgoing_0_data(up_data[n]), .outgoing_0_control(up_control[n]),
        .outgoing_1_data(down_data[n]), .outgoing_1_control(down_control[n]),
        .incoming_0_data(down_data[NEXT]), .incoming_0_control(down_control[NEXT]),
        .incoming_1_data(up_data[PREVIOUS]), .incoming_1_control(up_control[PREVIOUS]),

        // No packet travels along an axis of one node.
        .incoming_2_data(64'd0), .incoming_2_control(7'd0), .outgoing_2_data(), .outgoing_2_control(),
        .incoming_3_data(64'd0), .incoming_3_control(7'd0), .outgoing_3_data(), .outgoing_3_control(),
        .incoming_4_data(64'd0), .incoming_4_control(7'd0), .outgoing_4_data(), .outgoing_4_control(),
        .incoming_5_data(64'd0), .incoming_5_control(7'd0), .outgoing_5_data(), .outgoing_5_control(),

        .s_axis_tvalid(s_axis_tvalid), .s_axis_tready(s_axis_tready), .s_axis_tdata(s_axis_tdata),
        .s_axis_tkeep(s_axis_tkeep), .s_axis_tlast(s_axis_tlast), .s_axis_tdest(s_axis_tdest),
        .m_axis_tvalid(m_axis_tvalid), .m_axis_tready(m_axis_tready), .m_axis_tdata(m_axis_tdata),
        .m_axis_tkeep(m_axis_tkeep), .m_axis_tlast(m_axis_tlast), .m_axis_tid(m_axis_tid)
      );
    end
  endgenerate
endmodule
