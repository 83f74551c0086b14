// Runs the kernels of examples/kernels.c on a copy of the Shared Buffer's first words in the core's own memory.
// Each routine's source is word 0.

#include "kernels.c"

static int copy[4096];

void copy_in(int *unused, const volatile int *source, int n) {
    for (int i = 0; i < n; i++) {
        copy[i] = source[i];
    }
}

void copy_out(volatile int *target, const int *unused, int n) {
    for (int i = 0; i < n; i++) {
        target[i] = copy[i];
    }
}

// The pointer keeps the compiler from making another version of the kernel.
#define LOCAL(kernel)                                               \
    void local_##kernel(int *target, const int *source, int n) {    \
        void (*volatile call)(int *, const int *, int) = kernel;    \
        call(copy + (target - source), copy, n);                    \
    }

LOCAL(dot_product)
LOCAL(insertion_sort)
LOCAL(top_k)
LOCAL(quicksort)
