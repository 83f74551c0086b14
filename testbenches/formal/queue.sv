// The stream queue, with a writer that obeys `room` as late as the data sheet allows, any reader, and any reset.
`include "properties.vh"

module harness (input wire clock, reset, wants_push, ready, input wire [3:0] data);
  localparam CAPACITY = 15;

  wire room, valid;
  wire [3:0] head;
  // LEVEL is 12, so the writer may be two cycles late.
  reg [1:0] late_room = 0;
  wire push = wants_push && late_room[1];
  wire pop = valid && ready;
  stream_queue block (.clock, .reset, .push, .data, .room, .head_valid(valid), .head_data(head), .head_ready(ready));

  // Words are numbered as they go in and as they come out, and each must come out under its own number.
  reg [3:0] pushed = 0, popped = 0, words [0:CAPACITY];
  reg [4:0] held = 0;
  reg was_held = 0, was_full = 0;
  integer word;
  initial for (word = 0; word <= CAPACITY; word = word + 1) words[word] = 0;
  always @(posedge clock) begin
    late_room <= {late_room[0], room};
    if (push) words[pushed] <= data;
    {pushed, popped, held} <= {pushed + push, popped + pop, held + push - pop};
    was_held <= held > pop;
    was_full <= was_full || held == CAPACITY;
    if (reset) {late_room, pushed, popped, held, was_held, was_full} <= 0;
  end

  `CLAIM(held <= CAPACITY)
  `CLAIM(held[3:0] == 4'(pushed - popped))
  `CLAIM(valid == was_held)
  `CLAIM(!valid || head == words[popped])
  `GOAL(was_full && held == 0)
endmodule
