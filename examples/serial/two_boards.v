// Two boards, each with its own clock, a router and two serial ends, in a ring. Each streams words to the other.
//
//   +BIT_ERRORS=1e-4   the chance that a bit on a cable is flipped
//   +PPM=300           how much longer the second board's clock period is
//   +WORDS=20000       how many each board sends
`timescale 1ps / 1fs

// Two transceivers and a cable, in one direction. It runs on the sender's clock, which the receiver recovers.
module cable #(parameter DELAY = 8, parameter OFFSET = 0) (
  input  wire clock,
  input  wire [63:0] tx_data,
  output reg [63:0] rx_data = 0,
  input  wire rx_slip,
  output integer flips = 0
);
  reg [64 * DELAY - 1:0] in_flight = 0;
  reg [5:0] offset = OFFSET[5:0];
  reg [63:0] noise;
  real rate = 0, next_flip;

  function real gap(input real rate);
    gap = rate == 0 ? 1e30 : $floor($ln((1.0 + $urandom_range(32'hfffffff)) / 2.0 ** 28) / $ln(1 - rate));
  endfunction

  initial begin
    if ($value$plusargs("BIT_ERRORS=%g", rate)) ;
    next_flip = gap(rate);
  end

  always @(posedge clock) begin
    noise = 0;
    while (next_flip < 64) begin
      noise[$rtoi(next_flip)] = 1;
      flips = flips + 1;
      next_flip = next_flip + 1 + gap(rate);
    end
    next_flip = next_flip - 64;
    in_flight <= {tx_data ^ noise, in_flight[64 * DELAY - 1:64]};
    offset <= offset + {5'd0, rx_slip};
    rx_data <= in_flight[{3'd0, offset} +: 64];
  end
endmodule

module two_boards;
  integer ppm = 0, words = 20000;

  // Word `index` of board `from`.
  function [63:0] word(input integer from, input integer index);
    word = {index, from} * 64'h9e3779b97f4a7c15 ^ {32'd0, index};
  endfunction

  function ends_frame(input integer from, input integer index);
    ends_frame = word(from, index) % 11 == 0 || index == words - 1;
  endfunction

  genvar n, link;
  generate
    for (n = 0; n < 2; n = n + 1) begin : board
      localparam [4:0] X = n;
      reg clock = 0, reset = 1;
      integer cycle = 0, sent = 0, received = 0;

      initial begin
        #1;
        forever #(2000.0 * (1 + n * ppm / 1e6)) clock = !clock;
      end

      for (link = 0; link < 2; link = link + 1) begin : port
        wire [63:0] out_data, in_data, tx_data, rx_data;
        wire [6:0] out_control, in_control;
        wire [2:0] status;
        wire rx_slip;
        wire [31:0] flips;
        integer retries = 0;

        serial_end serial (
          .clock(clock), .reset(reset), .tx_data(tx_data), .status(status),
          .from_router_data(out_data), .from_router_control(out_control),
          .to_router_data(in_data), .to_router_control(in_control),
          .rx_clock(board[1 - n].clock), .rx_data(rx_data), .rx_slip(rx_slip)
        );
        cable #(.OFFSET(63 - 17 * n - 29 * link)) inbound (
          .clock(board[1 - n].clock), .tx_data(board[1 - n].port[1 - link].tx_data),
          .rx_data(rx_data), .rx_slip(rx_slip), .flips(flips)
        );
        always @(posedge clock) if (status[2]) retries <= retries + 1;
      end

      wire offers = !reset && sent < words;
      wire is_taken, arrives, is_last;
      wire [63:0] data;
      wire [15:0] sender;
      router_axis router (
        .clock(clock), .reset(reset), .flow(4'd4), .status(),
        .position_0(X), .position_1(5'd0), .position_2(5'd0), .size_0(6'd2), .size_1(6'd1), .size_2(6'd1),
        .outgoing_0_data(port[0].out_data), .outgoing_0_control(port[0].out_control),
        .outgoing_1_data(port[1].out_data), .outgoing_1_control(port[1].out_control),
        .incoming_0_data(port[0].in_data), .incoming_0_control(port[0].in_control),
        .incoming_1_data(port[1].in_data), .incoming_1_control(port[1].in_control),
        .incoming_2_data(64'd0), .incoming_2_control(7'd0), .outgoing_2_data(), .outgoing_2_control(),
        .incoming_3_data(64'd0), .incoming_3_control(7'd0), .outgoing_3_data(), .outgoing_3_control(),
        .incoming_4_data(64'd0), .incoming_4_control(7'd0), .outgoing_4_data(), .outgoing_4_control(),
        .incoming_5_data(64'd0), .incoming_5_control(7'd0), .outgoing_5_data(), .outgoing_5_control(),
        .s_axis_tvalid(offers), .s_axis_tready(is_taken), .s_axis_tdata(word(n, sent)), .s_axis_tkeep(8'hff),
        .s_axis_tlast(ends_frame(n, sent)), .s_axis_tdest({11'd0, 5'd1 - X}),
        .m_axis_tvalid(arrives), .m_axis_tready(1'b1), .m_axis_tdata(data), .m_axis_tkeep(),
        .m_axis_tlast(is_last), .m_axis_tid(sender)
      );

      always @(posedge clock) begin
        cycle <= cycle + 1;
        // The second board starts late.
        reset <= cycle < 64 + 500 * n;
        if (offers && is_taken) sent <= sent + 1;
        if (arrives) begin
          if (received == words || data !== word(1 - n, received) || is_last !== ends_frame(1 - n, received))
            $fatal(1, "FAIL: board %0d got %h as word %0d", n, data, received);
          received <= received + 1;
        end
        if (cycle > 20000 + 40 * words) $fatal(1, "FAIL: board %0d has only %0d words", n, received);
      end
    end
  endgenerate

  integer cycles;
  initial begin
    if ($value$plusargs("PPM=%d", ppm)) ;
    if ($value$plusargs("WORDS=%d", words)) ;
    while (board[0].received < words || board[1].received < words) @(posedge board[0].clock);
    cycles = board[0].cycle;
    // Long enough for a replay to bring a word twice.
    repeat (1000) @(posedge board[0].clock);
    $display("PASS: %0d words each way in %0d cycles, with %0d flipped bits and %0d retries", words, cycles,
      board[0].port[0].flips + board[0].port[1].flips + board[1].port[0].flips + board[1].port[1].flips,
      board[0].port[0].retries + board[0].port[1].retries + board[1].port[0].retries + board[1].port[1].retries);
    $finish;
  end
endmodule
