#include "commands/limits/guardian/knobs.h"

#include "commands/limits/guardian/nvml_setters.h"
#include "library/base/error.h"
#include "library/base/sysroot.h"
#include "library/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct nvml_setters {
    JT_NVML_SETTERS(JT_NVML_MEMBER)
};

#define FUNCTION(member, name, required, ...) \
    {#name, offsetof(struct nvml_setters, member), required},

/* The search that found the control has started NVML. */
static unsigned reach_gpu(const struct jt_knob *knob, struct nvml_setters *setters,
                          struct jt_nvml_device **device)
{
    static const struct jt_vendor_function functions[] = {JT_NVML_SETTERS(FUNCTION)};
    const struct jt_vendor_library library = {jt_nvml_library.file, NULL, functions,
                                              JT_COUNT(functions)};
    struct jt_nvml nvml;
    char why[256];

    if (jt_vendor_library_load(&jt_nvml_library, &nvml, why, sizeof why) < 0 ||
        jt_vendor_library_load(&library, setters, why, sizeof why) < 0)
        return JT_NVML_ERROR_UNINITIALIZED;
    return JT_NVML_CALL(&nvml, by_address, knob->place, device);
}

static int nvml_result(unsigned status)
{
    return status ? jt_fail(jt_nvml_errno(status), "NVML says: %s", jt_nvml_text(status)) : 0;
}

/* What was asked for, and not what is enforced: a BMC's lower limit would become a lasting one. */
static int read_gpu(const struct jt_knob *knob, uint64_t *count)
{
    struct nvml_setters setters;
    struct jt_nvml_device *device;
    unsigned milliwatts = 0, status = reach_gpu(knob, &setters, &device);

    if (status == JT_NVML_SUCCESS)
        status = JT_NVML_CALL(&setters, asked_limit, device, &milliwatts);
    *count = milliwatts;
    return nvml_result(status);
}

static int write_gpu(const struct jt_control *control, const struct jt_knob *knob, unsigned count)
{
    struct nvml_setters setters;
    struct jt_nvml_device *device;
    unsigned status = reach_gpu(knob, &setters, &device);

    if (status != JT_NVML_SUCCESS)
        return nvml_result(status);
    if (control->found.kind == JT_LIMIT_GPU)
        return nvml_result(JT_NVML_CALL(&setters, set_limit, device, count));
    if (count == 0)
        return nvml_result(JT_NVML_CALL(&setters, unlock_clocks, device));
    return nvml_result(JT_NVML_CALL(&setters, lock_clocks, device,
                                    (unsigned)(control->lowest / knob->unit), count));
}

/* The driver's own EACCES does not get through powercap. */
static int refuse_write(const struct jt_control *control, const char *path, int status)
{
    if (jt_equal(control->driver, "powercap") && (status == -ENODATA || status == -ENOSYS))
        return jt_fail(-EACCES, "the firmware has locked it, and refuses a write to %s", path);
    return jt_fail(status, "cannot write %s: %s", path, jt_status_text(status));
}

/* A sysroot may be a stranger's capture, with a journal that even a plain run would restore. */
static bool leaves_sysroot(const char *root, const char *path)
{
    char folder[PATH_MAX], file[PATH_MAX];

    if (!*root || !realpath(path, file))
        return false;

    const char *rest = realpath(root, folder) ? jt_after(file, folder) : NULL;

    return !rest || *rest != '/';
}

int jt_knob_read(const char *root, const struct jt_control *control, const struct jt_knob *knob,
                 uint64_t *count)
{
    *count = 0;
    if (control->blind)
        return 0;
    if (jt_equal(control->driver, "nvml"))
        return read_gpu(knob, count);

    int status = jt_path_u64(count, root, "%s", knob->place);

    return status < 0 ? jt_fail_reading(status, knob->place) : 0;
}

int jt_knob_write(const char *root, const struct jt_control *control, const struct jt_knob *knob,
                  uint64_t count)
{
    char path[PATH_MAX], text[24];

    if (jt_equal(control->driver, "nvml"))
        return write_gpu(control, knob, (unsigned)count);
    snprintf(path, sizeof path, "%s%s", root, knob->place);
    if (leaves_sysroot(root, path))
        return jt_fail(-EXDEV, "%s leads out of the sysroot", path);

    int length = snprintf(text, sizeof text, "%" PRIu64 "\n", count);
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    /* Cut afterwards, which sysfs ignores: a plain file under a sysroot is then never empty. */
    bool written = fd >= 0 && write(fd, text, (size_t)length) == length &&
                   (!*root || ftruncate(fd, length) == 0);
    int status = written ? 0 : refuse_write(control, path, errno ? -errno : -EIO);

    if (fd >= 0)
        close(fd);
    return status;
}
