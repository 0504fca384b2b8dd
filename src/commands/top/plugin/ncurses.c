#include "commands/top/terminal.h"
#include "config.h"

#include <jouletap/jouletap.h>

#include <curses.h>
#include <locale.h>
#include <unistd.h>

static SCREEN *screen;
static attr_t looks[] = {
    [JT_BOLD] = A_BOLD, [JT_FAINT] = A_DIM, [JT_GOOD] = A_BOLD, [JT_BAD] = A_BOLD, [JT_LITERAL] = 0,
};

static void close_terminal(void)
{
    endwin();
    delscreen(screen);
}

static bool open_terminal(bool colour)
{
    static const short colours[] = {[JT_GOOD] = COLOR_GREEN,
                                    [JT_CAUTION] = COLOR_YELLOW,
                                    [JT_BAD] = COLOR_RED,
                                    [JT_LITERAL] = COLOR_CYAN};

    /* Characters only: numbers stay the same everywhere. */
    (void)setlocale(LC_CTYPE, "");
    screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return false;
    if (!tigetstr("cup")) {
        close_terminal();
        return false;
    }
    cbreak();
    noecho();
    keypad(stdscr, true);
    curs_set(0);
    if (!colour || !has_colors() || start_color() == ERR || use_default_colors() == ERR)
        return true;
    for (size_t style = JT_GOOD; style < JT_COUNT(colours); style++) {
        init_pair((short)style, colours[style], -1);
        looks[style] |= COLOR_PAIR(style);
    }
    return true;
}

static void begin(int *rows, int *columns)
{
    erase();
    getmaxyx(stdscr, *rows, *columns);
}

static void put(int row, int column, enum jt_style style, const char *text)
{
    wattrset(stdscr, (int)looks[style]);
    mvaddstr(row, column, text);
}

static int await_key(int milliseconds)
{
    timeout(milliseconds);

    int key = getch();

    if (key == ERR)
        return isatty(STDIN_FILENO) ? JT_KEY_NONE : JT_KEY_HUNG_UP;
    return key == KEY_RESIZE ? JT_KEY_RESIZED : key;
}

JTAP_API const struct jt_terminal jt_plugin = {JT_VERSION, open_terminal, begin,
                                               put,        await_key,     close_terminal};
