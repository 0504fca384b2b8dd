/* What `top` needs of a terminal. The plug-in top-ncurses provides it. */
#ifndef JT_TOP_TERMINAL_H
#define JT_TOP_TERMINAL_H

#include "output/page.h"

enum {
    JT_KEY_NONE = -1, /* the time ran out, or a signal came */
    JT_KEY_RESIZED = -2,
    JT_KEY_HUNG_UP = -3,
};

struct jt_terminal {
    const char *version;
    /* Takes over standard input and output. False if TERM names nothing that can show a screen. */
    bool (*open)(bool colour);
    /* Begins an empty screen, and gives its size. */
    void (*begin)(int *rows, int *columns);
    /* The text is printable, and fits. */
    void (*put)(int row, int column, enum jt_style style, const char *text);
    /* Shows the screen, then waits for a key. */
    int (*await_key)(int milliseconds);
    void (*close)(void);
};

#endif
