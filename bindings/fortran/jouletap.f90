! jouletap for Fortran 2008. Compile this file with your program, and link with -ljouletap.
!
! The names and rules are those of jouletap.h. Trailing blanks in names are ignored. A meter or span
! that could not be made may still be passed on: its figures are NaN, and jtap_last_error() says why.
module jouletap
    use, intrinsic :: iso_c_binding
    use, intrinsic :: ieee_arithmetic, only: ieee_is_nan, ieee_value, ieee_quiet_nan
    implicit none
    private

    public :: jtap_version, jtap_last_error
    public :: jtap_region_begin, jtap_region_end, jtap_region_work
    public :: jtap_meter_open, jtap_meter_is_open, jtap_meter_close, jtap_meter_read
    public :: jtap_meter_basis, jtap_meter_domain
    public :: jtap_span_begin, jtap_span_update, jtap_span_total, jtap_span_domain, jtap_span_free

    ! Add these up for jtap_meter_open().
    integer, parameter, public :: JTAP_OPEN_MEASURED_ONLY = 1, JTAP_OPEN_CONFIGURED_URLS = 2, &
                                  JTAP_OPEN_ALL_GPUS = 4

    ! Test these with iand(energy%flags, JTAP_FLAG_ESTIMATED) /= 0.
    integer, parameter, public :: JTAP_FLAG_COARSE = 1, JTAP_FLAG_GAP = 2, JTAP_FLAG_RESET = 4, &
                                  JTAP_FLAG_STUCK = 8, JTAP_FLAG_IMPLAUSIBLE = 16, &
                                  JTAP_FLAG_PARTIAL = 32, JTAP_FLAG_ESTIMATED = 64, &
                                  JTAP_FLAG_SHARED = 128, JTAP_FLAG_TRUNCATED = 256, &
                                  JTAP_FLAG_CONTRADICTED = 512, JTAP_FLAG_UNSYNCHRONISED = 1024, &
                                  JTAP_FLAG_FITTED = 2048, JTAP_FLAG_UNSEPARATED = 4096

    type, public :: jtap_meter
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, public :: jtap_span
        type(c_ptr) :: handle = c_null_ptr
    end type

    ! A figure that is not known is NaN, never 0.
    type, public :: jtap_energy
        real(c_double) :: joules, plus_minus, watts, peak_watts, seconds, coverage, estimated_joules
        integer :: flags
        ! The ends of the interval. An estimate's reaches less far down than up.
        real(c_double) :: low = 0, high = 0
    end type

    type, bind(c) :: c_energy
        real(c_double) :: joules, plus_minus, watts, peak_watts, seconds, coverage, estimated_joules
        type(c_ptr) :: channel
        integer(c_int) :: method, flags
        real(c_double) :: skew
    end type

    type, bind(c) :: c_options
        integer(c_size_t) :: size = 0
        type(c_ptr) :: sources = c_null_ptr, sysroot = c_null_ptr, total = c_null_ptr
        real(c_double) :: interval_seconds = 0
        integer(c_long) :: flags = 0
    end type

    abstract interface
        function gives_text() bind(c)
            import
            type(c_ptr) :: gives_text
        end function
        subroutine takes_name(name) bind(c)
            import
            character(kind=c_char), intent(in) :: name(*)
        end subroutine
        function maps_handle(handle) bind(c)
            import
            type(c_ptr), value :: handle
            type(c_ptr) :: maps_handle
        end function
        subroutine frees_handle(handle) bind(c)
            import
            type(c_ptr), value :: handle
        end subroutine
    end interface

    procedure(gives_text), bind(c, name="jtap_version") :: c_version
    procedure(gives_text), bind(c, name="jtap_last_error") :: c_last_error
    procedure(takes_name), bind(c, name="jtap_region_begin") :: c_region_begin
    procedure(takes_name), bind(c, name="jtap_region_end") :: c_region_end
    procedure(maps_handle), bind(c, name="jtap_meter_open") :: c_meter_open
    procedure(maps_handle), bind(c, name="jtap_meter_basis") :: c_meter_basis
    procedure(maps_handle), bind(c, name="jtap_span_begin") :: c_span_begin
    procedure(maps_handle), bind(c, name="jtap_span_total") :: c_span_total
    procedure(frees_handle), bind(c, name="jtap_meter_close") :: c_meter_close
    procedure(frees_handle), bind(c, name="jtap_span_free") :: c_span_free

    interface
        subroutine c_region_work(amount, unit) bind(c, name="jtap_region_work")
            import
            real(c_double), value :: amount
            character(kind=c_char), intent(in) :: unit(*)
        end subroutine
        type(c_ptr) function c_meter_read(meter, name, reading) bind(c, name="jtap_meter_read")
            import
            type(c_ptr), value :: meter
            character(kind=c_char), intent(in) :: name(*)
            real(c_double), intent(out) :: reading
        end function
        type(c_ptr) function c_meter_domain(meter, index) bind(c, name="jtap_meter_domain")
            import
            type(c_ptr), value :: meter
            integer(c_size_t), value :: index
        end function
        integer(c_int) function c_span_update(span) bind(c, name="jtap_span_update")
            import
            type(c_ptr), value :: span
        end function
        type(c_ptr) function c_span_domain(span, name) bind(c, name="jtap_span_domain")
            import
            type(c_ptr), value :: span
            character(kind=c_char), intent(in) :: name(*)
        end function
        integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
            import
            type(c_ptr), value :: text
        end function
    end interface

    interface jtap_region_work
        module procedure work_double, work_float, work_int32, work_int64
    end interface

contains

    function jtap_version() result(text)
        character(:), allocatable :: text
        call copy_text(text, c_version())
    end function

    function jtap_last_error() result(text)
        character(:), allocatable :: text
        call copy_text(text, c_last_error())
    end function

    ! ---- Regions: recursive, which makes them safe in threads under any compiler's options ------

    recursive subroutine jtap_region_begin(name)
        character(*), intent(in) :: name
        character(len_trim(name) + 1, c_char) :: ended
        call end_with_null(ended, name)
        call c_region_begin(ended)
    end subroutine

    recursive subroutine jtap_region_end(name)
        character(*), intent(in) :: name
        character(len_trim(name) + 1, c_char) :: ended
        call end_with_null(ended, name)
        call c_region_end(ended)
    end subroutine

    recursive subroutine work_double(amount, unit)
        real(c_double), intent(in) :: amount
        character(*), intent(in) :: unit
        character(len_trim(unit) + 1, c_char) :: ended
        call end_with_null(ended, unit)
        call c_region_work(amount, ended)
    end subroutine

    recursive subroutine work_float(amount, unit)
        real(c_float), intent(in) :: amount
        character(*), intent(in) :: unit
        call work_double(real(amount, c_double), unit)
    end subroutine

    recursive subroutine work_int32(amount, unit)
        integer(c_int32_t), intent(in) :: amount
        character(*), intent(in) :: unit
        call work_double(real(amount, c_double), unit)
    end subroutine

    recursive subroutine work_int64(amount, unit)
        integer(c_int64_t), intent(in) :: amount
        character(*), intent(in) :: unit
        call work_double(real(amount, c_double), unit)
    end subroutine

    ! ---- Meters ---------------------------------------------------------------------------------

    function jtap_meter_open(sources, sysroot, total, interval_seconds, flags) result(meter)
        character(*), intent(in), optional :: sources, sysroot, total
        real(c_double), intent(in), optional :: interval_seconds
        integer, intent(in), optional :: flags
        type(jtap_meter) :: meter
        type(c_options), target :: options
        character(kind=c_char), allocatable, target :: c_sources(:), c_sysroot(:), c_total(:)

        options%size = c_sizeof(options)
        if (present(sources)) options%sources = kept_in(c_sources, sources)
        if (present(sysroot)) options%sysroot = kept_in(c_sysroot, sysroot)
        if (present(total)) options%total = kept_in(c_total, total)
        if (present(interval_seconds)) options%interval_seconds = interval_seconds
        if (present(flags)) options%flags = flags
        meter%handle = c_meter_open(c_loc(options))
    end function

    logical function jtap_meter_is_open(meter)
        type(jtap_meter), intent(in) :: meter
        jtap_meter_is_open = c_associated(meter%handle)
    end function

    subroutine jtap_meter_close(meter)
        type(jtap_meter), intent(inout) :: meter
        call c_meter_close(meter%handle)
        meter%handle = c_null_ptr
    end subroutine

    ! The value of the channel called `name`, or NaN.
    function jtap_meter_read(meter, name) result(reading)
        type(jtap_meter), intent(in) :: meter
        character(*), intent(in) :: name
        real(c_double) :: reading
        if (.not. c_associated(c_meter_read(meter%handle, trim(name)//c_null_char, reading))) &
            reading = ieee_value(0.0_c_double, ieee_quiet_nan)
    end function

    ! What the total stands on: "node", "components", "estimate", "none" or the chosen domain.
    function jtap_meter_basis(meter) result(name)
        type(jtap_meter), intent(in) :: meter
        character(:), allocatable :: name
        call copy_domain_name(name, c_meter_basis(meter%handle))
    end function

    ! The name of a domain, counted from 1, or "" past the last.
    function jtap_meter_domain(meter, number) result(name)
        type(jtap_meter), intent(in) :: meter
        integer, intent(in) :: number
        character(:), allocatable :: name
        call copy_domain_name(name, c_meter_domain(meter%handle, int(number - 1, c_size_t)))
    end function

    ! ---- Spans ----------------------------------------------------------------------------------

    type(jtap_span) function jtap_span_begin(meter) result(span)
        type(jtap_meter), intent(in) :: meter
        span%handle = c_span_begin(meter%handle)
    end function

    ! `stat` is 0, or a negative errno value.
    subroutine jtap_span_update(span, stat)
        type(jtap_span), intent(in) :: span
        integer, intent(out), optional :: stat
        integer :: status
        status = c_span_update(span%handle)
        if (present(stat)) stat = status
    end subroutine

    type(jtap_energy) function jtap_span_total(span) result(energy)
        type(jtap_span), intent(in) :: span
        energy = energy_at(c_span_total(span%handle))
    end function

    type(jtap_energy) function jtap_span_domain(span, name) result(energy)
        type(jtap_span), intent(in) :: span
        character(*), intent(in) :: name
        energy = energy_at(c_span_domain(span%handle, trim(name)//c_null_char))
    end function

    subroutine jtap_span_free(span)
        type(jtap_span), intent(inout) :: span
        call c_span_free(span%handle)
        span%handle = c_null_ptr
    end subroutine

    ! ---- Between the languages ------------------------------------------------------------------

    ! A concatenation would allocate.
    recursive subroutine end_with_null(ended, text)
        character(*, c_char), intent(out) :: ended
        character(*), intent(in) :: text
        ended = text
        ended(len(ended):) = c_null_char
    end subroutine

    type(c_ptr) function kept_in(storage, text)
        character(kind=c_char), allocatable, target, intent(out) :: storage(:)
        character(*), intent(in) :: text
        allocate (storage(len_trim(text) + 1))
        storage(:) = transfer(trim(text)//c_null_char, storage)
        kept_in = c_loc(storage)
    end function

    subroutine copy_text(text, address)
        character(:), allocatable, intent(out) :: text
        type(c_ptr), intent(in) :: address
        character(kind=c_char), pointer :: letters(:)
        call c_f_pointer(address, letters, [c_strlen(address)])
        allocate (character(size(letters)) :: text)
        if (size(letters) > 0) text(:) = transfer(letters, text)
    end subroutine

    ! The name is the first member of struct jtap_domain_info.
    subroutine copy_domain_name(name, address)
        character(:), allocatable, intent(out) :: name
        type(c_ptr), intent(in) :: address
        type(c_ptr), pointer :: first_member
        name = ""
        if (.not. c_associated(address)) return
        call c_f_pointer(address, first_member)
        call copy_text(name, first_member)
    end subroutine

    type(jtap_energy) function energy_at(address) result(energy)
        type(c_ptr), intent(in) :: address
        type(c_energy), pointer :: it
        real(c_double) :: nan
        if (c_associated(address)) then
            call c_f_pointer(address, it)
            energy = jtap_energy(it%joules, it%plus_minus, it%watts, it%peak_watts, it%seconds, &
                                 it%coverage, it%estimated_joules, it%flags, &
                                 it%joules - it%plus_minus + it%skew, it%joules + it%plus_minus)
            ! A comparison with NaN would raise the caller's invalid flag.
            if (.not. ieee_is_nan(energy%low)) energy%low = max(energy%low, 0.0_c_double)
        else
            nan = ieee_value(0.0_c_double, ieee_quiet_nan)
            energy = jtap_energy(nan, nan, nan, nan, nan, nan, nan, 0, nan, nan)
        end if
    end function
end module
