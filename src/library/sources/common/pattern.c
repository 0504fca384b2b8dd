#include "library/sources/common/pattern.h"

#include "library/base/file.h"
#include "library/base/parse.h"
#include "library/base/text.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>

enum {
    LONGEST_NAME = 48,
    LONGEST_NUMBER = 10,
};

bool jt_match(const char *text, const char *pattern, unsigned *numbers)
{
    for (; *pattern && *pattern != '*'; pattern++) {
        uint64_t number;

        if (*pattern != '#' && *pattern != '%') {
            if (*text++ != *pattern)
                return false;
            continue;
        }
        text = *pattern == '#' ? jt_parse_u64(text, &number) : jt_parse_hex(text, &number);
        if (!text || number > UINT_MAX)
            return false;
        if (numbers)
            *numbers++ = (unsigned)number;
    }
    return *pattern == '*' || *text == '\0';
}

bool jt_match_any(const char *text, const char *const *patterns)
{
    while (*patterns && !jt_match(text, *patterns, NULL))
        patterns++;
    return *patterns != NULL;
}

bool jt_folder_has(const char *root, const char *parent, const char *name,
                   const char *const *patterns)
{
    char path[PATH_MAX];
    bool fits = (size_t)snprintf(path, sizeof path, "%s%s/%s", root, parent, name) < sizeof path;
    DIR *folder = fits ? opendir(path) : NULL;
    bool found = false;

    if (!folder) {
        if (fits)
            jt_file_failure();
        return false;
    }
    for (struct dirent *entry; !found && (entry = readdir(folder));)
        found = jt_match_any(entry->d_name, patterns);
    closedir(folder);
    return found;
}

const char *jt_fill(struct jt_arena *arena, const char *pattern, unsigned number)
{
    char text[128] = "";
    size_t length = 0;

    if (!pattern)
        return NULL;
    for (; *pattern && length + LONGEST_NUMBER < sizeof text - 1; pattern++) {
        if (*pattern == '#')
            length += (size_t)snprintf(text + length, LONGEST_NUMBER + 1, "%u", number);
        else
            text[length++] = *pattern;
    }
    return jt_text(arena, "%.*s", (int)length, text);
}

const char *jt_safe_name(struct jt_arena *arena, const char *text)
{
    char name[LONGEST_NAME + 2] = "";
    size_t length = 0;

    while (*(text += strcspn(text, JT_SAFE_BYTES)) && length < LONGEST_NAME) {
        if (length > 0)
            name[length++] = '_';
        while (*text && strchr(JT_SAFE_BYTES, *text) && length < LONGEST_NAME)
            name[length++] = *text++;
    }
    return jt_text(arena, "%.*s", (int)length, name);
}
