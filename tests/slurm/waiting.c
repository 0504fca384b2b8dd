/* What may hang in slurmd holds up no step. With the divider's own threads, on the real clock. */
#include "divider.h"
#include "support/check.h"

#include <semaphore.h>
#include <unistd.h>

static sem_t asked, answered;

static bool ask_slowly(const struct jt_roster_step *step, struct jt_grant *grant)
{
    (void)step;
    sem_post(&asked);
    sem_wait(&answered);
    sem_post(&answered);
    grant->cpus = 2;
    return true;
}

static void join_two_jobs(struct jt_roster steps[2], struct jt_slurm_node node)
{
    for (uint32_t i = 0; i < 2; i++) {
        assert_true(jt_roster_open(&steps[i], node));
        assert_true(
            jt_roster_join(&steps[i], (struct jt_roster_step){.job = i + 1, .pid = getpid()}));
    }
}

static struct jt_slurm_node node_of(struct sim_machine *machine)
{
    sim_write(machine, "/run/empty", "%s", "");
    return (struct jt_slurm_node){.sysroot = sim_sysroot(machine)};
}

static void energy_is_divided_while_the_controller_is_silent(void **state)
{
    struct jt_divider divider = {.node = node_of(*state), .ask = ask_slowly};
    struct jt_roster steps[2];

    sem_init(&asked, 0, 0);
    sem_init(&answered, 0, 0);
    join_two_jobs(steps, divider.node);
    assert_true(jt_divider_open(&divider) && jt_divider_start(&divider));
    sem_wait(&asked);

    int64_t asked_ns = jt_now(NULL);

    usleep(50000);
    jt_roster_catch_up(&steps[0]);

    bool divided = steps[0].file->divided_ns > asked_ns;

    sem_post(&answered);
    jt_roster_close(&steps[0]);
    jt_roster_close(&steps[1]);
    jt_divider_close(&divider);
    assert_true(divided);
}

/* Slurm asks at the end of each task, and a GPU's driver can hang the divider for good. */
static void a_step_waits_only_once_for_a_divider_that_hangs(void **state)
{
    struct jt_roster steps[2], divider;

    join_two_jobs(steps, node_of(*state));
    assert_true(jt_roster_open(&divider, steps[0].node) && jt_roster_claim(&divider));

    int64_t start_ns = jt_now(NULL);

    for (unsigned task = 0; task < 8; task++)
        jt_roster_catch_up(&steps[0]);
    assert_in_range(jt_now(NULL) - start_ns, JT_SECOND, 8 * JT_SECOND);
    jt_roster_close(&steps[0]);
    jt_roster_close(&steps[1]);
    jt_roster_close(&divider);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(energy_is_divided_while_the_controller_is_silent),
        machine_test(a_step_waits_only_once_for_a_divider_that_hangs),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
