/* The registers that unwinding needs: the kernel's numbers for them, and DWARF's. */
#ifndef JT_PROFILE_REGISTERS_H
#define JT_PROFILE_REGISTERS_H

#include <stdint.h>

/* A sample has the registers of the mask's bits, packed in order. The positions are in that. */
#if defined(__x86_64__)
#define JT_REGISTER_MASK UINT64_C(0xff01ff) /* ax bx cx dx si di bp sp ip, r8 to r15 */
#define JT_STACK_POINTER 7
#define JT_PROGRAM_COUNTER 8
#elif defined(__aarch64__)
#define JT_REGISTER_MASK UINT64_C(0x1ffffffff) /* x0 to x30, sp, pc */
#define JT_STACK_POINTER 31
#define JT_PROGRAM_COUNTER 32
#elif defined(__powerpc64__)
#define JT_REGISTER_MASK UINT64_C(0x11ffffffff) /* r0 to r31, nip, link */
#define JT_STACK_POINTER 1
#define JT_PROGRAM_COUNTER 32
#else
#define JT_REGISTER_MASK UINT64_C(0)
#define JT_STACK_POINTER 0
#define JT_PROGRAM_COUNTER 0
#endif

#define JT_REGISTER_COUNT __builtin_popcountll(JT_REGISTER_MASK)

/* Negative for one that DWARF does not number. */
static inline int jt_dwarf_register(int position)
{
#if defined(__x86_64__)
    static const int first[] = {0, 3, 2, 1, 4, 5, 6, 7, 16};

    return position <= JT_PROGRAM_COUNTER ? first[position] : position - 1;
#else
    const int link_register = 65;

    return position < JT_PROGRAM_COUNTER    ? position
           : position == JT_PROGRAM_COUNTER ? -1
                                            : link_register;
#endif
}

#endif
