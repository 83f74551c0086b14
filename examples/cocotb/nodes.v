// Two nodes in a ring along x, each with its TLP streams left for a host.
module nodes (
  input wire clock,
  input wire reset
);
  // What each node sends towards x+ (link 0) and towards x- (link 1).
  wire [63:0] up_data [0:1], down_data [0:1];
  wire [6:0] up_control [0:1], down_control [0:1];

  genvar n;
  generate
    for (n = 0; n < 2; n = n + 1) begin : node
      localparam [4:0] X = n;

      reg [31:0] identity = 0;
      reg [9:0] link_status = 0;
      reg rx_valid = 0, rx_last = 0, tx_ready = 0;
      reg [127:0] rx_header = 0;
      reg [63:0] rx_data = 0;
      reg [1:0] rx_keep = 0;
      wire rx_ready, tx_valid, tx_last;
      wire [127:0] tx_header;
      wire [63:0] tx_data;
      wire [1:0] tx_keep;

      node_pcie circuit (
        .clock(clock), .reset(reset), .status(),
        .identity(identity), .link_status(link_status), .link_control(),
        .rx_valid(rx_valid), .rx_ready(rx_ready), .rx_header(rx_header), .rx_data(rx_data),
        .rx_keep(rx_keep), .rx_last(rx_last),
        .tx_valid(tx_valid), .tx_ready(tx_ready), .tx_header(tx_header), .tx_data(tx_data),
        .tx_keep(tx_keep), .tx_last(tx_last),
        .position_0(X), .position_1(5'd0), .position_2(5'd0),
        .size_0(6'd2), .size_1(6'd1), .size_2(6'd1),

        .outgoing_0_data(up_data[n]), .outgoing_0_control(up_control[n]),
        .outgoing_1_data(down_data[n]), .outgoing_1_control(down_control[n]),
        .incoming_0_data(down_data[1 - n]), .incoming_0_control(down_control[1 - n]),
        .incoming_1_data(up_data[1 - n]), .incoming_1_control(up_control[1 - n]),

        // No packet travels along an axis of one node.
        .incoming_2_data(64'd0), .incoming_2_control(7'd0), .outgoing_2_data(), .outgoing_2_control(),
        .incoming_3_data(64'd0), .incoming_3_control(7'd0), .outgoing_3_data(), .outgoing_3_control(),
        .incoming_4_data(64'd0), .incoming_4_control(7'd0), .outgoing_4_data(), .outgoing_4_control(),
        .incoming_5_data(64'd0), .incoming_5_control(7'd0), .outgoing_5_data(), .outgoing_5_control()
      );
    end
  endgenerate
endmodule
