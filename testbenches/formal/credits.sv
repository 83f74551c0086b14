// An output's credit counter, for each number of slots, with credits that return after any delay, and any reset.
`include "properties.vh"

module harness (input wire clock, wants_reset, wants_take, wants_give, input wire [1:0] any_slots);
  // `slots` is chosen in the first cycle, and is steady for the rest of the first reset.
  reg [2:0] started = 0, slots = 0;
  wire reset = !started[2] || wants_reset;

  reg [2:0] away = 0;
  wire [3:0] room;
  wire had_one;
  wire take = wants_take && had_one, give = wants_give && away != 0;
  credits block (.clock, .reset, .slots, .take, .give, .room, .had_one);

  reg was_empty = 0;
  always @(posedge clock) begin
    started <= {started[1:0], 1'b1};
    if (!started[0]) slots <= any_slots == 3 ? 3'd4 : 3'd2 + any_slots;
    away <= reset ? 3'd0 : away + take - give;
    was_empty <= !reset && (was_empty || away == 4);
  end

  wire [2:0] at_home = slots - away - take;
  `CLAIM(!started[2] || away + take <= slots)
  `CLAIM(!started[2] || room == {at_home > 3, at_home > 2, at_home > 1, at_home > 0})
  `GOAL(was_empty && room == 4'b1111)
endmodule
