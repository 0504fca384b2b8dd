#include "stage.h"

/* An argument is a pattern for the names of the tests to run. */
int main(int count, char **arguments)
{
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return run_rounds() + run_baselines() + run_trials() + run_gates();
}
