// Textbook kernels on 32-bit integers, by which docs/riscv.md measures the cores. Each is a routine whose argument is
// the number of values.

enum { KEPT = 8 };

// Of the first `n` values and the next `n`.
void dot_product(int *target, const int *source, int n) {
    const int *a = source, *b = source + n;
    int sum = 0;
    for (int i = 0; i < n; i++) {
        sum += a[i] * b[i];
    }
    *target = sum;
}

// Sorts the target in place, smallest first.
void insertion_sort(int *values, const int *unused, int n) {
    for (int i = 1; i < n; i++) {
        int value = values[i], j = i - 1;
        while (j >= 0 && values[j] > value) {
            values[j + 1] = values[j];
            j--;
        }
        values[j + 1] = value;
    }
}

// The KEPT greatest values, greatest first.
void top_k(int *best, const int *source, int n) {
    for (int j = 0; j < KEPT; j++) {
        best[j] = -__INT_MAX__ - 1;
    }
    for (int i = 0; i < n; i++) {
        int value = source[i];
        if (value > best[KEPT - 1]) {
            int j = KEPT - 1;
            while (j > 0 && best[j - 1] < value) {
                best[j] = best[j - 1];
                j--;
            }
            best[j] = value;
        }
    }
}

// As `insertion_sort`. On random values, no predictor can foresee its comparisons.
void quicksort(int *values, const int *unused, int n) {
    if (n < 2) {
        return;
    }
    int pivot = values[n - 1], below = 0;
    for (int i = 0; i < n - 1; i++) {
        if (values[i] < pivot) {
            int value = values[i];
            values[i] = values[below];
            values[below++] = value;
        }
    }
    values[n - 1] = values[below];
    values[below] = pivot;
    quicksort(values, unused, below);
    quicksort(values + below + 1, unused, n - below - 1);
}
