/* The environment for picorv32's instruction tests, in place of their own riscv_test.h.
   A test that passes writes 1 to the Shared Buffer and returns; one that fails meets EBREAK. */

#define _ENV_PICORV32_TEST_H

#define TESTNUM x28
#define RVTEST_RV32U
#define RVTEST_CODE_BEGIN .text; .balign 4; .global ROUTINE; ROUTINE:
#define RVTEST_PASS li a0, 0x10000; li a1, 1; sh a1, 0(a0); li ra, 0x20000; ret;
#define RVTEST_FAIL ebreak;
#define RVTEST_CODE_END
#define RVTEST_DATA_BEGIN .balign 4;
#define RVTEST_DATA_END
