/* An address's function, the functions inlined there, and its line. */
#include "commands/profile/plugin/module.h"

#include "library/base/grow.h"
#include "library/base/util.h"

#include <dlfcn.h>
#include <dwarf.h>

struct symbol {
    uint64_t start, size;
    const char *name;
};

struct jt_symbols {
    Dwfl *session;
    Dwfl_Module *module;
    struct symbol *sorted; /* libdw would go through all of them for each address */
    size_t count;
    char **names; /* made here */
    size_t name_count, name_capacity;
};

/* ---- Names ---------------------------------------------------------------------------------- */

typedef char *demangler(const char *name, char *buffer, size_t *length, int *status);

/* Where there are C++ programs there is their library. */
static char *demangle(const char *name)
{
    static demangler *function;
    static bool tried;

    if (!tried) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
        void *symbol = library ? dlsym(library, "__cxa_demangle") : NULL;

        memcpy(&function, &symbol, sizeof function);
        tried = true;
    }
    return function ? function(name, NULL, NULL, &(int){0}) : NULL;
}

/* Without a symbol's version, or the endings of the pieces into which compilers cut a function. */
static const char *readable(struct jt_symbols *symbols, const char *name)
{
    static const char *const endings[] = {"@",     ".cold",     ".constprop", ".isra",
                                          ".part", ".lto_priv", ".llvm."};
    char *copy = strdup(name);

    if (!copy ||
        !jt_grow(&symbols->names, &symbols->name_capacity, symbols->name_count + 1, sizeof copy)) {
        free(copy);
        return name;
    }
    for (size_t i = 0; i < JT_COUNT(endings); i++) {
        char *ending = strstr(copy, endings[i]);

        if (ending && ending > copy)
            *ending = '\0';
    }

    char *demangled = jt_after(copy, "_Z") ? demangle(copy) : NULL;

    if (demangled) {
        free(copy);
        copy = demangled;
    }
    return symbols->names[symbols->name_count++] = copy;
}

/* ---- The symbol table ----------------------------------------------------------------------- */

/* Of several names for one function, the shortest is the one that people know. */
static int by_start(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    size_t a_length = strcspn(a->name, "@"), b_length = strcspn(b->name, "@");

    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a_length != b_length ? (a_length > b_length ? -1 : 1) : strcmp(a->name, b->name);
}

static void sort_symbols(struct jt_symbols *symbols)
{
    int count = dwfl_module_getsymtab(symbols->module);

    if (count <= 0 || !(symbols->sorted = calloc((size_t)count, sizeof *symbols->sorted)))
        return;
    for (int i = 0; i < count; i++) {
        GElf_Sym entry;
        GElf_Addr start;
        const char *name =
            dwfl_module_getsym_info(symbols->module, i, &entry, &start, NULL, NULL, NULL);
        unsigned type = name ? GELF_ST_TYPE(entry.st_info) : STT_NOTYPE;

        if ((type == STT_FUNC || type == STT_GNU_IFUNC) && *name && entry.st_size > 0 &&
            entry.st_shndx != SHN_UNDEF)
            symbols->sorted[symbols->count++] = (struct symbol){start, entry.st_size, name};
    }
    qsort(symbols->sorted, symbols->count, sizeof *symbols->sorted, by_start);
}

static const char *symbol_at(const struct jt_symbols *symbols, uint64_t address)
{
    size_t low = 0, high = symbols->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (symbols->sorted[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }

    const struct symbol *before = low ? &symbols->sorted[low - 1] : NULL;

    return before && address - before->start < before->size ? before->name : NULL;
}

static struct jt_symbols *symbols_of(struct jt_module *module)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    struct jt_symbols *symbols = module->symbols;

    if (!symbols && (symbols = module->symbols = calloc(1, sizeof *symbols))) {
        unsetenv("DEBUGINFOD_URLS"); /* libdw would download from there, unasked */
        symbols->session = dwfl_begin(&callbacks);
        symbols->module = symbols->session ? jt_module_report(module, symbols->session, 0) : NULL;
        if (symbols->module)
            sort_symbols(symbols);
    }
    return symbols && symbols->module ? symbols : NULL;
}

void jt_symbols_free(struct jt_symbols *symbols)
{
    if (!symbols)
        return;
    for (size_t i = 0; i < symbols->name_count; i++)
        free(symbols->names[i]);
    free((void *)symbols->names);
    free(symbols->sorted);
    dwfl_end(symbols->session);
    free(symbols);
}

/* ---- Debug information ---------------------------------------------------------------------- */

static Dwarf_Die *unit_at(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);

    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    /* clang writes no index of addresses. */
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));)
        if (dwarf_haspc(unit, address - *bias) > 0)
            break;
    return unit;
}

static const char *name_of(Dwarf_Die *function)
{
    static const unsigned kinds[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    Dwarf_Attribute attribute;

    for (size_t i = 0; i < JT_COUNT(kinds); i++)
        if (dwarf_attr_integrate(function, kinds[i], &attribute))
            return dwarf_formstring(&attribute);
    return NULL;
}

static void add_inlined(struct jt_symbols *symbols, Dwarf_Die *unit, uint64_t address,
                        struct jt_place *place)
{
    Dwarf_Die *lexical = NULL, *scopes = NULL;
    /* The first call ends at the innermost inlined function, and the second gives its callers. */
    int count = dwarf_getscopes(unit, address, &lexical) > 0
                    ? dwarf_getscopes_die(&lexical[0], &scopes)
                    : 0;

    for (int i = 0; i < count && place->function_count < JT_INLINED_MAX - 1; i++) {
        const char *name =
            dwarf_tag(&scopes[i]) == DW_TAG_inlined_subroutine ? name_of(&scopes[i]) : NULL;

        if (name)
            place->functions[place->function_count++] = readable(symbols, name);
    }
    free(lexical);
    free(scopes);
}

void jt_symbols_describe(struct jt_module *module, uint64_t offset, struct jt_place *place)
{
    *place = (struct jt_place){.address = offset};

    struct jt_symbols *symbols =
        jt_module_address(module, offset, &place->address) ? symbols_of(module) : NULL;
    const char *name = symbols ? symbol_at(symbols, place->address) : NULL;

    if (!name)
        return;

    Dwarf_Addr bias;
    Dwarf_Die *unit = unit_at(symbols->module, place->address, &bias);
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, place->address - bias) : NULL;
    int number;

    if (line && dwarf_lineno(line, &number) == 0 && number > 0) {
        place->file = dwarf_linesrc(line, NULL, NULL);
        place->line = (uint32_t)number;
    }
    if (unit)
        add_inlined(symbols, unit, place->address - bias, place);
    place->functions[place->function_count++] = readable(symbols, name);
}
