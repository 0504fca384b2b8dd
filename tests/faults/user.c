/* Uses the library as a program would, and prints what `run --json` would of the total. */
#include <jouletap/jouletap.h>

#include <math.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static void work(void)
{
    jtap_region_begin("outer");
    jtap_region_begin("inner");
    jtap_region_work(1, "item");
    usleep(15000);
    jtap_region_end("inner");
    jtap_region_end("outer");
}

static void print(const struct jtap_energy *total, const char *covers)
{
    if (isnan(total->joules)) {
        fputs("{\"total\": {\"joules\": null}}\n", stdout);
        return;
    }
    printf("{\"seconds\": %.9f, \"total\": {\"joules\": %.9f, \"plus_minus\": %.9f, "
           "\"covers\": \"%s\", \"flags\": [\"%s\"]}}\n",
           total->seconds, total->joules, total->plus_minus, covers,
           total->flags & JTAP_FLAG_PARTIAL ? "partial" : "");
}

static int measure(void)
{
    struct jtap_meter *meter = jtap_meter_open(NULL);
    struct jtap_span *span = jtap_span_begin(meter);

    work();

    const struct jtap_energy *total = jtap_span_update(span) == 0 ? jtap_span_total(span) : NULL;
    int status = total ? 0 : 1;

    if (total)
        print(total, jtap_meter_basis(meter)->covers);
    else
        fprintf(stderr, "jouletap: %s\n", jtap_last_error());
    for (size_t i = 0; jtap_meter_channel(meter, i); i++)
        jtap_meter_read(meter, jtap_meter_channel(meter, i)->name, &(double){0});
    jtap_span_free(span);
    jtap_meter_close(meter);
    if (status == 0 && fflush(stdout)) {
        perror("jouletap: stdout");
        status = 1;
    }
    return status;
}

/* With an argument, it only marks. */
int main(int argc, char **argv)
{
    static char buffer[BUFSIZ];

    (void)argv;
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    tzset(); /* it keeps its blocks, and only some paths ask for the date */
    if (argc == 1)
        return measure();
    work();
    puts("done");
    return 0;
}
