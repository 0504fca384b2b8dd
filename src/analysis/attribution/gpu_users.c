#include "analysis/attribution/gpu_users.h"

#include "library/base/clock.h"
#include "library/base/util.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

/* The kernel's fixed number for the first PID namespace. */
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU

static bool start(struct jt_gpu_users *users)
{
    char why[256];

    if (users->tried)
        return users->started;
    users->tried = true;
    users->samples = calloc(JT_MOST_GPU_USERS, sizeof *users->samples);
    users->list = calloc(JT_MOST_GPU_USERS, sizeof *users->list);
    users->started = users->samples && users->list &&
                     jt_vendor_library_load(&jt_nvml_library, &users->nvml, why, sizeof why) == 0 &&
                     users->nvml.init() == JT_NVML_SUCCESS;
    return users->started;
}

/* In a container NVML may give the host's process ids, and then they name nobody. */
static bool is_foreign(unsigned pid)
{
    struct stat space;

    if (pid == 0 || pid > INT32_MAX)
        return true;
    return kill((pid_t)pid, 0) < 0 && errno == ESRCH && stat("/proc/self/ns/pid", &space) == 0 &&
           space.st_ino != FIRST_PID_NAMESPACE;
}

static double weight_of(const struct jt_nvml_process *sample)
{
    return (double)sample->compute + sample->encoder + sample->decoder;
}

double jt_gpu_users_read(struct jt_gpu_users *users, unsigned gpu, const char *uuid,
                         int64_t since_ns)
{
    struct jt_nvml_device **device = &users->devices[gpu];
    struct jt_nvml_utilisation whole;
    unsigned count = (unsigned)(JT_MOST_GPU_USERS - users->count);
    double weights = 0;

    if (!start(users) || (!*device && JT_NVML_CALL(&users->nvml, by_uuid, uuid, device)))
        return NAN;

    unsigned status = JT_NVML_CALL(&users->nvml, processes, *device, users->samples, &count,
                                   (unsigned long long)(since_ns / JT_MICROSECOND));

    if (status == JT_NVML_ERROR_NOT_FOUND)
        count = 0;
    else if (status != JT_NVML_SUCCESS || count > JT_MOST_GPU_USERS - users->count)
        return NAN;
    for (unsigned i = 0; i < count; i++) {
        if (weight_of(&users->samples[i]) > 0 && is_foreign(users->samples[i].pid))
            return NAN;
        weights += weight_of(&users->samples[i]);
    }
    /* No users is an answer only if the GPU itself says that it is idle. */
    if (weights == 0)
        return JT_NVML_CALL(&users->nvml, utilisation, *device, &whole) || whole.compute ? NAN : 0;
    for (unsigned i = 0; i < count; i++)
        if (weight_of(&users->samples[i]) > 0)
            users->list[users->count++] =
                (struct jt_gpu_user){(int)users->samples[i].pid, gpu,
                                     weight_of(&users->samples[i]) / JT_MAX(weights, 100)};
    return JT_MIN(weights / 100, 1);
}

void jt_gpu_users_close(struct jt_gpu_users *users)
{
    if (users->started && users->nvml.shutdown)
        users->nvml.shutdown();
    free(users->samples);
    free(users->list);
}
