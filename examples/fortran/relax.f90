! Measures itself. Under `jouletap run`, its regions are shown too.
program relax
    use, intrinsic :: iso_fortran_env, only: error_unit
    use jouletap
    implicit none
    integer, parameter :: n = 400
    real, save :: plate(0:n + 1, 0:n + 1) = 0
    type(jtap_meter) :: meter
    type(jtap_span) :: span
    type(jtap_energy) :: total
    integer :: sweep

    meter = jtap_meter_open()
    if (.not. jtap_meter_is_open(meter)) then
        write (error_unit, "(a)") jtap_last_error()
        stop 1
    end if
    span = jtap_span_begin(meter)

    plate(0, :) = 100
    do sweep = 1, 50
        call jtap_region_begin("sweep")
        plate(1:n, 1:n) = (plate(0:n - 1, 1:n) + plate(2:n + 1, 1:n) + &
                           plate(1:n, 0:n - 1) + plate(1:n, 2:n + 1))/4
        call jtap_region_work(n*n, "cell")
        call jtap_region_end("sweep")
    end do

    call jtap_span_update(span)
    total = jtap_span_total(span)
    print "(g0.4, ' J, from ', g0.3, ' to ', g0.3, ' (', a, ')')", total%joules, total%low, &
        total%high, jtap_meter_basis(meter)
    call jtap_span_free(span)
    call jtap_meter_close(meter)
end program
