# y = W x + b, for 4 outputs and 32 inputs. Bank i holds row i of W, so its PU computes y[i].

.bank 0 0 5 0  32*1                     # channel, bank, row, column, and then the values
.bank 0 1 5 0  16*2 16*-1
.bank 0 2 5 0  1 2 3 4 28*0
.bank 0 3 5 0  31*0 0.25

.input 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16  16*0.5   # x
.input 10 20 30 40 12*0                                 # b

WR_HOST count=3 target=0
WR_GB   channels=0x1 count=2 slot=0 source=0
WR_BIAS channels=0x1 source=2 register=0
MAC_ABK channels=0x1 count=2 row=5 column=0 register=0
RD_MAC  channels=0x1 target=3 register=0
RD_HOST count=1 source=3
