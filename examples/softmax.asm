# The softmax of 16 scores, with the operands in CENT's order.

.input 0 1 2 3 -1 -2 0.5 1.5 2.5 -0.5 0 0 1 1 2 -inf
.input 16*0

WR_HOST 1 0                             # word 0: the scores
WR_HOST 1 2                             # word 2: zero, the low half of their sum as an FP32
RED     1 1 0 op=max fill
ACC     1 0 1 op=subtract
EXP     1 0 0
RED     1 1 0
WR_SBK  0 1 0 0 0 0                     # channel 0, one word, to bank 0, row 0, column 0
RISCV   1 reciprocal 1 1
WR_GB   0x1 1 0 1
EW_MUL  0x1 1 0 0 by=0                  # bank 2 = bank 0 times Global Buffer word 0
RD_SBK  0 1 2 0 0 0
RD_HOST 1 0
