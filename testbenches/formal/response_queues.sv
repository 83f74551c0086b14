// A port's queues. The host and other devices send any requests, which the device takes when it likes or never. It offers
// any responses, of one beat or two, on both streams. The link has room when it likes.
`include "properties.vh"

module harness (
  input wire clock, requests_valid, from_host, h2l_ready, r2l_ready, spacious,
  input wire [1:0] offers, has_more
);
  // Bits of a beat: the header's `more`, and the top of its `source`.
  localparam MORE = 259, HOSTS = 265;

  // A message's two beats follow each other, and an offer stands until it is taken.
  reg [1:0] valid = 0, more = 0;
  wire [1:0] ready;
  wire [335:0] leaving;
  wire requests_ready, responses_valid, h2l_valid;
  port_queues block (
    .clock, .reset(1'b0), .spacious,
    .requests_valid, .requests_data(336'(from_host) << HOSTS), .requests_ready,
    .h2l_valid, .h2l_data(), .h2l_ready, .r2l_valid(), .r2l_data(), .r2l_ready,
    .l2h_valid(valid[0]), .l2h_data(336'(more[0]) << MORE), .l2h_ready(ready[0]),
    .l2r_valid(valid[1]), .l2r_data(336'(more[1]) << MORE), .l2r_ready(ready[1]),
    .responses_valid, .responses_data(leaving), .responses_ready(1'b1)
  );

  // The cycles, with room all along, since a beat was taken in or left, while a response is on offer.
  reg [3:0] stalled = 0;
  reg was_ready = 0;
  integer side;
  always @(posedge clock) begin
    for (side = 0; side < 2; side = side + 1)
      if (!valid[side] || ready[side]) begin
        valid[side] <= offers[side] || valid[side] && more[side];
        more[side] <= has_more[side] && !(valid[side] && more[side]);
      end
    stalled <= valid && spacious && !responses_valid ? stalled + 1 : 0;
    was_ready <= was_ready || requests_ready;
  end

  `CLAIM(stalled <= 6)
  `GOAL(was_ready && !requests_ready && h2l_valid && responses_valid && leaving[MORE])
endmodule
