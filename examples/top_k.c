// A routine of one's own. To build it and run it:
//
//   riscv64-unknown-elf-gcc -march=rv32im -mabi=ilp32 -O2 -nostdlib -T routines.ld top_k.c -o top_k.elf
//   nearbank exec top_k.asm --routines top_k.elf

enum { LANES = 16 };

typedef unsigned short bf16;

// An integer that sorts as the number does.
static int order(bf16 value) {
    return value & 0x8000 ? -(value & 0x7fff) : value;
}

// Copies the `keep` greatest lanes, the first of equals, and clears the others.
void top_k(bf16 *target, const bf16 *source, unsigned keep) {
    int keys[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        keys[lane] = order(source[lane]) * LANES - lane;
    }
    for (int lane = 0; lane < LANES; lane++) {
        unsigned ahead = 0;
        for (int other = 0; other < LANES; other++) {
            ahead += keys[other] > keys[lane];
        }
        target[lane] = ahead < keep ? source[lane] : 0;
    }
}
