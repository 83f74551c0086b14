# The built-in routine that chooses experts, in the GNU assembler's syntax. It runs at any address.
#
# The argument (a2) is 65536 k + n. Call i (a4) reads 16 n FP32 values: their high halves from the n words at
# source + 2 n i, and their low halves from the n after those. Lane j of the target word (a0) gets the index of
# the j-th highest, for j below k, and that value, rounded to BF16, fills the word (j + 1) * count (a3) further on.
#
# A value's key orders as an unsigned number. Its lowest ten bits are 1023 less its index, so no two are equal.
# The k best keys so far lie on the stack, from the worst (at a6, and in t6) upwards, under one that none beats.

choose:
    srli  a5, a2, 16
    andi  a2, a2, 127
    slli  a2, a2, 5                     # from a high half to its low one
    add   t0, a2, a2
    addi  t0, t0, -32
    mul   t0, t0, a4
    slli  a3, a3, 5
    slli  a5, a5, 2
    addi  t1, sp, -4
    li    t2, -1
    sub   a6, t1, a5
    sw    t2, 0(t1)
    li    t4, 0x80000000
    li    t5, 0xffff
    li    t6, 0
clear:
    addi  t1, t1, -4
    sw    zero, 0(t1)
    bltu  a6, t1, clear
    add   a1, a1, t0
    li    a4, 1024
    add   a7, a1, a2

# Most values lose whatever their low halves are.
scan:
    lh    t0, 0(a1)
    addi  a1, a1, 2
    addi  a4, a4, -1
    srai  t1, t0, 31
    slli  t0, t0, 16
    or    t1, t1, t4                    # what turns the value into its key
    xor   t2, t0, t1
    or    t2, t2, t5
    bltu  t6, t2, contend
    bltu  a1, a7, scan
    j     answer

contend:
    add   t2, a1, a2
    lhu   t2, -2(t2)
    lw    t3, 4(a6)
    or    t0, t0, t2
    xor   t0, t0, t1
    andi  t0, t0, -1024
    or    t0, t0, a4
    mv    t1, a6
    bgeu  t6, t0, next
    mv    t6, t0
    bgeu  t3, t0, insert
    mv    t6, t3
rise:
    sw    t3, 0(t1)
    lw    t3, 8(t1)
    addi  t1, t1, 4
    bltu  t3, t0, rise
insert:
    sw    t0, 0(t1)
next:
    bltu  a1, a7, scan

answer:
    sw    zero, 0(a0)
    sw    zero, 4(a0)
    sw    zero, 8(a0)
    sw    zero, 12(a0)
    sw    zero, 16(a0)
    sw    zero, 20(a0)
    sw    zero, 24(a0)
    sw    zero, 28(a0)
    addi  t1, sp, -8
    mv    t2, a0
index:
    lw    t0, 0(t1)
    addi  t1, t1, -4
    addi  t2, t2, 2
    xori  t0, t0, -1
    andi  t0, t0, 1023
    sh    t0, -2(t2)
    bgeu  t1, a6, index
    addi  t1, sp, -8
    li    t5, 0x8000
value:
    lw    t0, 0(t1)
    addi  t1, t1, -4
    add   a0, a0, a3
    srai  t2, t0, 31
    xori  t2, t2, -1
    or    t2, t2, t4
    xor   t0, t0, t2
    add   t0, t0, t5                    # a tie rounds away from zero
    srli  t0, t0, 16
    slli  t2, t0, 16
    or    t0, t0, t2
    sw    t0, 0(a0)
    sw    t0, 4(a0)
    sw    t0, 8(a0)
    sw    t0, 12(a0)
    sw    t0, 16(a0)
    sw    t0, 20(a0)
    sw    t0, 24(a0)
    sw    t0, 28(a0)
    bgeu  t1, a6, value
    ret
