/* The energy of one second. Build: cc measure.c $(pkg-config --cflags --libs jouletap) */
#include <jouletap/jouletap.h>

#include <stdio.h>
#include <unistd.h>

int main(void)
{
    struct jtap_meter *meter = jtap_meter_open(NULL);
    struct jtap_span *span = jtap_span_begin(meter);

    sleep(1); /* your work goes here */
    jtap_span_update(span);

    const struct jtap_energy *total = jtap_span_total(span);

    if (total)
        printf("%.2f -%.2f +%.2f J (%s)\n", total->joules, total->plus_minus - total->skew,
               total->plus_minus, jtap_meter_basis(meter)->name);
    else
        fprintf(stderr, "%s\n", jtap_last_error());
    jtap_span_free(span);
    jtap_meter_close(meter);
    return !total;
}
