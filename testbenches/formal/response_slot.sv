// What fills a link's flits, with any requests at all on offer, and a response that stays until it is taken. `room`
// comes from the far end's acknowledgements, which no queue holds up.
`include "properties.vh"

module harness (input wire clock, room, urgent, begins, with_data, input wire [1:0] request);
  localparam PLAIN = 2'b01, DATA = 2'b10;

  reg [1:0] response = 0;
  wire [1:0] requests_taken, responses_taken;
  slot_planner block (
    .clock, .reset(1'b0), .urgent, .room,
    .offers_0(request), .offers_1(response), .takes_0(requests_taken), .takes_1(responses_taken), .step(), .new_slot()
  );

  // The writes that have gone ahead of the response, and the cycles for which it has waited with room all along.
  reg [1:0] passed = 0;
  reg [3:0] waited = 0;
  always @(posedge clock) begin
    if (!response || responses_taken) begin
      response <= begins ? (with_data ? DATA : PLAIN) : 2'b00;
      {passed, waited} <= 0;
    end else begin
      passed <= passed + requests_taken[1];
      waited <= room ? waited + 1 : 0;
    end
  end

  `CLAIM(passed <= 1)
  `CLAIM(waited <= 8)
  `GOAL(passed == 1 && responses_taken)
endmodule
