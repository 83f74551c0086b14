# x / sqrt(mean(x^2)), for 32 values.

.input 1 -2 3 -4 5 -6 7 -8 8*0.5  16*2

WR_HOST count=2 target=0
WR_SBK  channels=0x1 count=2 bank=0 row=0 column=0 source=0
WR_GB   channels=0x1 count=2 slot=0 source=0
MAC_SBK channels=0x1 count=2 bank=0 row=0 column=0 register=0 fresh

# The routine takes the sum of squares in full, as two halves.
RD_MAC  channels=0x1 target=2 register=0 format=high
RD_MAC  channels=0x1 target=3 register=0 format=low
RISCV   count=1 routine=inverse_root target=2 source=2 argument=32.0

WR_GB   channels=0x1 count=2 slot=0 source=2 stride=0
EW_MUL  channels=0x1 count=2 row=0 column=0 by=0
RD_SBK  channels=0x1 count=2 bank=2 row=0 column=0 target=0
RD_HOST count=2 source=0
