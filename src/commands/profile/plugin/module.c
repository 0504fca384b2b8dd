/* profile-dwarf.so: files of code, through libelf and libdw. */
#include "commands/profile/plugin/module.h"

#include "config.h"
#include "library/base/util.h"

#include <fcntl.h>
#include <gelf.h>
#include <jouletap/jouletap.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct jt_module *module_new(const char *path, uint32_t inode, uint64_t mapped_bytes)
{
    struct jt_module *module = malloc(sizeof *module);

    if (module)
        *module = (struct jt_module){
            .path = path, .inode = inode, .mapped_bytes = mapped_bytes, .fd = -1};
    return module;
}

static void module_free(struct jt_module *module)
{
    jt_symbols_free(module->symbols);
    elf_end(module->elf);
    if (module->fd >= 0)
        close(module->fd);
    free(module);
}

/* The kernel gives every process the same one. */
static int copy_own_vdso(size_t size)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel gives it
    const void *image = (const void *)getauxval(AT_SYSINFO_EHDR);
    int fd = memfd_create("vdso", MFD_CLOEXEC);

    if (fd >= 0 && write(fd, image, size) < 0) {
        close(fd);
        return -1;
    }
    return fd;
}

/* Another file's symbols would name the wrong functions. */
static int open_if_same(const struct jt_module *module, const char *path)
{
    struct stat file;

    if (stat(path, &file) < 0 || !S_ISREG(file.st_mode) || (uint32_t)file.st_ino != module->inode)
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* In a container the path means another file, and a program may be rebuilt while it runs. */
static int open_mapped(const struct jt_module *module, uint32_t pid)
{
    char inside[PATH_MAX + 32], program[32];
    const char *const places[] = {inside, module->path, program};
    int fd = -1;

    snprintf(inside, sizeof inside, "/proc/%u/root%s", pid, module->path);
    snprintf(program, sizeof program, "/proc/%u/exe", pid);
    for (size_t i = 0; i < JT_COUNT(places) && fd < 0; i++)
        fd = open_if_same(module, places[i]);
    return fd;
}

void jt_module_open(struct jt_module *module, uint32_t pid)
{
    if (module->fd >= 0 || module->tried_pid == pid)
        return;
    module->tried_pid = pid;
    if (jt_equal(module->path, "[vdso]"))
        module->fd = copy_own_vdso(module->mapped_bytes);
    else if (module->path[0] == '/' && !jt_after(module->path, "//"))
        module->fd = open_mapped(module, pid);
    elf_version(EV_CURRENT);
    if (module->fd >= 0)
        module->elf = elf_begin(module->fd, ELF_C_READ, NULL);
}

bool jt_module_address(const struct jt_module *module, uint64_t offset, uint64_t *address)
{
    GElf_Phdr segment;

    for (int i = 0; module->elf && gelf_getphdr(module->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
            *address = offset - segment.p_offset + segment.p_vaddr;
            return true;
        }
    }
    return false;
}

Dwfl_Module *jt_module_report(const struct jt_module *module, Dwfl *session, uint64_t bias)
{
    int fd = fcntl(module->fd, F_DUPFD_CLOEXEC, 0);

    if (fd < 0)
        return NULL;
    dwfl_report_begin_add(session);

    Dwfl_Module *reported = dwfl_report_elf(session, module->path, module->path, fd, bias, true);

    dwfl_report_end(session, NULL, NULL);
    if (!reported)
        close(fd);
    return reported;
}

JTAP_API const struct jt_code_plugin jt_plugin = {
    .version = JT_VERSION,
    .module_new = module_new,
    .module_free = module_free,
    .unwind = jt_unwind,
    .forget = jt_unwinder_forget,
    .describe = jt_symbols_describe,
};
