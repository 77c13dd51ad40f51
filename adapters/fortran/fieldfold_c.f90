!> fieldfold.h, spelt in Fortran. Only the other fieldfold modules use it.
module fieldfold_c
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int64_t), parameter :: step_no_dt = 1, step_numbered = 2, step_moved = 4

  type, bind(c) :: c_ranks
    integer(c_size_t) :: size = 0
    integer(c_int32_t) :: rank = 0, count = 0
    type(c_funptr) :: send = c_null_funptr, receive = c_null_funptr
    type(c_ptr) :: context = c_null_ptr
  end type

  type, bind(c) :: c_options
    integer(c_size_t) :: size = 0
    type(c_ptr) :: config_path = c_null_ptr, config_text = c_null_ptr, base_directory = c_null_ptr, ranks = c_null_ptr
    type(c_funptr) :: log = c_null_funptr, on_result = c_null_funptr
    type(c_ptr) :: context = c_null_ptr
    integer(c_int32_t) :: dry_run = 0, steps = 0
  end type

  type, bind(c) :: c_grid
    integer(c_size_t) :: size = 0
    integer(c_int32_t) :: dimensions = 0, periodic(3) = 0
    integer(c_int64_t) :: cells(3) = 0
    real(c_double) :: origin(3) = 0, spacing(3) = 0
    type(c_ptr) :: edges(3) = c_null_ptr, axes = c_null_ptr, volumes = c_null_ptr, ids = c_null_ptr
    integer(c_int32_t) :: is_list = 0, is_moving = 0
    type(c_ptr) :: centres = c_null_ptr
  end type

  type, bind(c) :: c_field
    integer(c_size_t) :: size = 0
    type(c_ptr) :: name = c_null_ptr
    integer(c_int32_t) :: components = 0, is_particle = 0, centering(3) = 0, ghosts(3) = 0
  end type

  type, bind(c) :: c_array
    integer(c_size_t) :: size = 0
    type(c_ptr) :: name = c_null_ptr, data = c_null_ptr
    integer(c_int32_t) :: type = 0, memory = 0, dimensions = 0, order = 0
    integer(c_int64_t) :: extent(4) = 0, stride(4) = 0, lo(3) = 0
    integer(c_int32_t) :: is_box = 0, device = 0
    type(c_ptr) :: length = c_null_ptr
  end type

  type, bind(c) :: c_step
    integer(c_size_t) :: size = 0
    real(c_double) :: time = 0, dt = 0
    integer(c_int64_t) :: number = 0, flags = 0
    type(c_ptr) :: arrays = c_null_ptr
    integer(c_size_t) :: array_count = 0
    type(c_ptr) :: stream = c_null_ptr
  end type

  type, bind(c) :: c_result
    integer(c_size_t) :: size = 0
    type(c_ptr) :: average = c_null_ptr, field = c_null_ptr, statistic = c_null_ptr
    integer(c_int32_t) :: bin = 0, bins = 0, dimensions = 0, components = 0
    integer(c_int64_t) :: extent(3) = 0, lo(3) = 0
    integer(c_int32_t) :: axis(3) = 0, memory = 0, device = 0, cut_short = 0
    real(c_double) :: begin = 0, end = 0
    integer(c_int64_t) :: samples = 0
    real(c_double) :: phase_time = 0
    type(c_ptr) :: unit_fields(2) = c_null_ptr
    integer(c_int32_t) :: unit_time = 0, reserved = 0
  end type

  type, bind(c) :: c_diagnostic
    integer(c_size_t) :: size
    type(c_ptr) :: name
    real(c_double) :: value
    integer(c_int64_t) :: integer
    integer(c_int32_t) :: is_integer, reserved
    real(c_double) :: total, mean, standard_error
  end type

  type, bind(c) :: c_api
    integer(c_size_t) :: size
    type(c_funptr) :: version, message, schema, create, grid, declare, fields, needs, lend, step, steps_in_flight, &
                      results, describe, read, diagnostics, selection, converged, explain, output, checkpoint, close, &
                      destroy, checkpoint_for
  end type

  ! Nearly all the table's functions take only pointers, so their number tells the signatures apart.
  abstract interface
    type(c_ptr) function text_function() bind(c)
      import
    end function
    subroutine destructor(a) bind(c)
      import
      type(c_ptr), value :: a
    end subroutine
    integer(c_int32_t) function of_one(a) bind(c)
      import
      type(c_ptr), value :: a
    end function
    integer(c_int32_t) function of_two(a, b) bind(c)
      import
      type(c_ptr), value :: a, b
    end function
    integer(c_int32_t) function of_three(a, b, c) bind(c)
      import
      type(c_ptr), value :: a, b, c
    end function
    integer(c_int32_t) function of_four(a, b, c, d) bind(c)
      import
      type(c_ptr), value :: a, b, c, d
    end function
    integer(c_int32_t) function of_list(a, items, count) bind(c)
      import
      type(c_ptr), value :: a, items
      integer(c_size_t), value :: count
    end function
  end interface

  interface
    integer(c_int32_t) function c_load(path, api, message, capacity) bind(c, name="fieldfold_fortran_load")
      import
      type(c_ptr), value :: path
      type(c_ptr), intent(out) :: api
      character(kind=c_char), intent(out) :: message(*)
      integer(c_size_t), value :: capacity
    end function
    !> Leaves `view%size` zero if fieldfold does not take such an array.
    subroutine c_view(array, view) bind(c, name="fieldfold_fortran_view")
      import
      type(*), intent(in), target :: array(..)
      type(c_array), intent(inout) :: view
    end subroutine
    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  !> Calls one of the table's functions that return a status.
  integer function invoke(entry, arguments) result(status)
    type(c_funptr), intent(in) :: entry
    type(c_ptr), intent(in) :: arguments(:)
    procedure(of_one), pointer :: one
    procedure(of_two), pointer :: two
    procedure(of_three), pointer :: three
    procedure(of_four), pointer :: four

    select case (size(arguments))
    case (1)
      call c_f_procpointer(entry, one)
      status = one(arguments(1))
    case (2)
      call c_f_procpointer(entry, two)
      status = two(arguments(1), arguments(2))
    case (3)
      call c_f_procpointer(entry, three)
      status = three(arguments(1), arguments(2), arguments(3))
    case default
      call c_f_procpointer(entry, four)
      status = four(arguments(1), arguments(2), arguments(3), arguments(4))
    end select
  end function

  !> Stores `text` in `storage` as a C string without its trailing blanks, and gives its address.
  subroutine to_c(text, storage, address)
    character(*), intent(in) :: text
    character(:), allocatable, target, intent(out) :: storage
    type(c_ptr), intent(out) :: address

    storage = trim(text)//c_null_char
    address = c_loc(storage)
  end subroutine

  function from_c(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)

    call c_f_pointer(address, letters, [strlen(address)])
    allocate (character(size(letters)) :: text)
    text = transfer(letters, text)
  end function

end module
