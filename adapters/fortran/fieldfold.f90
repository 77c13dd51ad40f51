!> Time averages of Fortran arrays. docs/fortran.md is the manual.
!>
!> Every procedure that can fail has an optional `stat`. With it, a failure sets it to one of the statuses below and
!> `message()` says why; without it, a failure stops the program, as `allocate` does.
module fieldfold
  use, intrinsic :: iso_c_binding
  use fieldfold_c, fieldfold_ranks => c_ranks
  implicit none
  private

  public :: fieldfold_averager, fieldfold_array, fieldfold_ranks

  integer, parameter, public :: &
    fieldfold_ok = 0, fieldfold_error_argument = 1, fieldfold_error_config = 2, fieldfold_error_data = 3, &
    fieldfold_error_no_result = 4, fieldfold_error_memory = 5, fieldfold_error_device = 6, fieldfold_error_file = 7, &
    fieldfold_error_checkpoint = 8, fieldfold_error_rank = 9, fieldfold_error_internal = 10, &
    fieldfold_error_library_not_found = 11, fieldfold_error_library_foreign = 12, fieldfold_error_library_too_old = 13

  !> A named view of a field, or of one box of it.
  type :: fieldfold_array
    private
    character(:), allocatable :: name
    type(c_array) :: view
  end type

  !> fieldfold_array(name, array [, lo]). The view outlives this call, so the dummy is a pointer: the compiler then
  !> refuses an expression, or an array that is no TARGET, instead of handing over a temporary.
  interface fieldfold_array
    module procedure array_of_real32, array_of_real64, array_of_int32, array_of_int64
  end interface

  type :: field_name
    character(:), allocatable :: text
  end type

  type :: fieldfold_averager
    private
    type(c_api), pointer :: api => null()
    type(c_ptr) :: handle = c_null_ptr
    character(:), allocatable :: failure
    type(field_name), allocatable :: components_first(:)
  contains
    procedure :: create, grid, declare
    procedure, private :: step_pairs, step_list
    generic :: step => step_pairs, step_list
    procedure :: result => read_result
    procedure :: result_shape, diagnostic, converged, checkpoint, destroy, message
    procedure :: close => close_averager
  end type

contains

  !> Loads the library and reads the YAML: the file `config`, or else `text`.
  subroutine create(self, config, text, ranks, library, stat)
    class(fieldfold_averager), intent(inout), target :: self
    character(*), intent(in), optional :: config, text, library
    type(fieldfold_ranks), intent(in), optional, target :: ranks
    integer, intent(out), optional :: stat
    character(:), allocatable, target :: c_config, c_text, c_library
    character(1024, c_char), target :: reason
    type(c_options), target :: options
    type(c_ptr) :: path, api
    integer :: status

    if (refused(self, c_associated(self%handle), "the averager already exists: destroy it first", stat)) return
    path = c_null_ptr
    if (present(library)) call to_c(library, c_library, path)
    status = c_load(path, api, reason, len(reason, c_size_t))
    if (status /= fieldfold_ok) then
      call fail(self, status, from_c(c_loc(reason)), stat)
      return
    end if
    call c_f_pointer(api, self%api)

    options%size = c_sizeof(options)
    if (present(config)) call to_c(config, c_config, options%config_path)
    if (present(text)) call to_c(text, c_text, options%config_text)
    if (present(ranks)) options%ranks = c_loc(ranks)
    self%components_first = [field_name ::]
    call check(self, invoke(self%api%create, [c_loc(options), c_loc(self%handle)]), stat)
  end subroutine

  !> Describes a uniform grid (`cells`), a stretched one (the edges `x`, `y`, `z`), or a flat list of cells (`volumes`).
  subroutine grid(self, cells, origin, spacing, periodic, axes, x, y, z, volumes, ids, stat, centres, moving)
    class(fieldfold_averager), intent(inout) :: self
    integer, intent(in), optional :: cells(:)
    real(c_double), intent(in), optional :: origin(:), spacing(:)
    logical, intent(in), optional :: periodic(:)
    character(*), intent(in), optional :: axes
    real(c_double), intent(in), optional, contiguous, target :: x(:), y(:), z(:), volumes(:)
    integer(c_int64_t), intent(in), optional, contiguous, target :: ids(:)
    integer, intent(out), optional :: stat
    real(c_double), intent(in), optional, contiguous, target :: centres(:, :)
    logical, intent(in), optional :: moving
    character(:), allocatable, target :: c_axes
    type(c_grid), target :: whole
    integer :: n

    if (absent(self, stat)) return
    if (refused(self, count([present(cells), present(x) .or. present(y) .or. present(z), present(volumes)]) /= 1, &
                "grid takes one of: cells, the edges x, y and z, or volumes", stat)) return
    whole%size = c_sizeof(whole)
    if (present(cells)) then
      if (refused(self, size(cells) > 3, "a grid has at most 3 axes", stat)) return
      whole%dimensions = size(cells)
      whole%cells(:size(cells)) = cells
    end if
    if (present(x)) call stretch(x)
    if (present(y)) call stretch(y)
    if (present(z)) call stretch(z)
    if (present(volumes)) then
      whole%dimensions = 1
      whole%is_list = 1
      whole%cells(1) = size(volumes, kind=c_int64_t)
      if (size(volumes) > 0) whole%volumes = c_loc(volumes)
    end if
    if (present(ids)) then
      if (refused(self, whole%is_list == 0 .or. size(ids) /= whole%cells(1), "ids needs as many volumes", stat)) return
      if (size(ids) > 0) whole%ids = c_loc(ids)
    end if
    if (present(centres)) then
      if (refused(self, whole%is_list == 0 .or. size(centres, 1) /= 3 .or. size(centres, 2) /= whole%cells(1), &
                  "centres needs x, y and z for each of the volumes", stat)) return
      if (size(centres) > 0) whole%centres = c_loc(centres)
    end if
    whole%is_moving = merge(1, 0, is_set(moving))

    n = whole%dimensions
    if (present(origin)) then
      if (refused(self, size(origin) /= n, "origin needs one value for each axis", stat)) return
      whole%origin(:n) = origin
    end if
    if (present(spacing)) then
      if (refused(self, size(spacing) /= n, "spacing needs one value for each axis", stat)) return
      whole%spacing(:n) = spacing
    end if
    if (present(periodic)) then
      if (refused(self, size(periodic) /= n, "periodic needs one value for each axis", stat)) return
      whole%periodic(:n) = merge(1, 0, periodic)
    end if
    if (.not. (present(cells) .or. present(volumes))) then
      call to_c(repeat("x", merge(1, 0, present(x)))//repeat("y", merge(1, 0, present(y))) &
                //repeat("z", merge(1, 0, present(z))), c_axes, whole%axes)
    end if
    if (present(axes)) call to_c(axes, c_axes, whole%axes)
    call check(self, invoke(self%api%grid, [self%handle, c_loc(whole)]), stat)
  contains
    subroutine stretch(edges)
      real(c_double), intent(in), target :: edges(:)

      whole%dimensions = whole%dimensions + 1
      whole%cells(whole%dimensions) = size(edges) - 1
      if (size(edges) > 0) whole%edges(whole%dimensions) = c_loc(edges(1))
    end subroutine
  end subroutine

  !> `nodes` and `ghosts` have one value for each axis. With `components_first` the arrays are u(:, i, j, k).
  subroutine declare(self, name, components, components_first, nodes, ghosts, particle, stat)
    class(fieldfold_averager), intent(inout) :: self
    character(*), intent(in) :: name
    integer, intent(in), optional :: components, ghosts(:)
    logical, intent(in), optional :: components_first, nodes(:), particle
    integer, intent(out), optional :: stat
    character(:), allocatable, target :: c_name
    type(c_field), target :: field
    integer :: status

    if (absent(self, stat)) return
    field%size = c_sizeof(field)
    call to_c(name, c_name, field%name)
    if (present(components)) field%components = components
    field%is_particle = merge(1, 0, is_set(particle))
    if (present(nodes)) then
      if (refused(self, size(nodes) > 3, trim(name)//": nodes has more than 3 axes", stat)) return
      field%centering(:size(nodes)) = merge(1, 0, nodes)
    end if
    if (present(ghosts)) then
      if (refused(self, size(ghosts) > 3, trim(name)//": ghosts has more than 3 axes", stat)) return
      field%ghosts(:size(ghosts)) = ghosts
    end if
    status = invoke(self%api%declare, [self%handle, c_loc(field)])
    if (status == fieldfold_ok .and. is_set(components_first) .and. field%components > 1) then
      self%components_first = [self%components_first, field_name(name)]
    end if
    call check(self, status, stat)
  end subroutine

  !> step(time, dt, "p", p, "u", u, ...). The arrays are arguments of this very call, so any array or expression will do.
  subroutine step_pairs(self, time, dt, name1, array1, name2, array2, name3, array3, name4, array4, name5, array5, &
                        name6, array6, number, stat)
    class(fieldfold_averager), intent(inout) :: self
    real(c_double), intent(in) :: time
    real(c_double), intent(in), optional :: dt
    character(*), intent(in) :: name1
    type(*), intent(in), target :: array1(..)
    character(*), intent(in), optional :: name2, name3, name4, name5, name6
    type(*), intent(in), optional, target :: array2(..), array3(..), array4(..), array5(..), array6(..)
    integer, intent(in), optional :: number
    integer, intent(out), optional :: stat
    type(fieldfold_array) :: arrays(6)
    integer :: n

    if (refused(self, any([present(name2), present(name3), present(name4), present(name5), present(name6)] .neqv. &
                          [present(array2), present(array3), present(array4), present(array5), present(array6)]), &
                "step takes a name and an array for each field", stat)) return
    n = 0
    call add(name1, array1)
    if (present(name2)) call add(name2, array2)
    if (present(name3)) call add(name3, array3)
    if (present(name4)) call add(name4, array4)
    if (present(name5)) call add(name5, array5)
    if (present(name6)) call add(name6, array6)
    call step_list(self, time, dt, arrays(:n), number, stat=stat)
  contains
    subroutine add(name, array)
      character(*), intent(in) :: name
      type(*), intent(in), target :: array(..)

      n = n + 1
      call describe_array(arrays(n), name, array)
    end subroutine
  end subroutine

  !> step(time, dt, arrays). Several arrays of one name are that field's boxes; `moved` says that they have changed.
  subroutine step_list(self, time, dt, arrays, number, moved, stat)
    class(fieldfold_averager), intent(inout) :: self
    real(c_double), intent(in) :: time
    real(c_double), intent(in), optional :: dt
    type(fieldfold_array), intent(in), target :: arrays(:)
    integer, intent(in), optional :: number
    logical, intent(in), optional :: moved
    integer, intent(out), optional :: stat
    type(c_array), target :: views(size(arrays))
    type(c_ptr), target :: addresses(size(arrays))
    type(c_step), target :: step
    integer :: i, j

    if (absent(self, stat)) return
    do i = 1, size(arrays)
      if (unusable(self, arrays(i), stat)) return
      views(i) = arrays(i)%view
      views(i)%name = c_loc(arrays(i)%name)
      if (any([(trim(self%components_first(j)%text)//c_null_char == arrays(i)%name, &
                j=1, size(self%components_first))])) call move_first_axis_last(views(i))
      addresses(i) = c_loc(views(i))
    end do

    step%size = c_sizeof(step)
    step%time = time
    if (present(dt)) step%dt = dt
    if (present(number)) step%number = number
    if (.not. present(dt)) step%flags = step%flags + step_no_dt
    if (present(number)) step%flags = step%flags + step_numbered
    if (is_set(moved)) step%flags = step%flags + step_moved
    step%array_count = size(arrays)
    if (size(arrays) > 0) step%arrays = c_loc(addresses)
    call check(self, invoke(self%api%step, [self%handle, c_loc(step)]), stat)
  end subroutine

  !> Fills a real array, which has no ghosts, with a result or with the box of it that begins at `lo`.
  subroutine read_result(self, average, field, statistic, array, lo, bin, components_first, stat)
    class(fieldfold_averager), intent(inout) :: self
    character(*), intent(in) :: average, field, statistic
    type(*), intent(inout), target :: array(..)
    integer, intent(in), optional :: lo(:), bin
    logical, intent(in), optional :: components_first
    integer, intent(out), optional :: stat
    character(:), allocatable, target :: c_average, c_name, c_statistic
    type(fieldfold_array), target :: into
    type(c_result), target :: wanted

    if (absent(self, stat)) return
    call describe_array(into, field, array, lo)
    if (unusable(self, into, stat)) return
    if (is_set(components_first)) call move_first_axis_last(into%view)
    wanted%size = c_sizeof(wanted)
    call to_c(average, c_average, wanted%average)
    call to_c(field, c_name, wanted%field)
    call to_c(statistic, c_statistic, wanted%statistic)
    if (present(bin)) wanted%bin = bin - 1
    call check(self, invoke(self%api%read, [self%handle, c_loc(wanted), c_loc(into%view), c_null_ptr]), stat)
  end subroutine

  !> The shape of the array that `result` fills: the axes that remain, then the components if there are several.
  function result_shape(self, average, field, statistic, stat) result(extents)
    class(fieldfold_averager), intent(inout) :: self
    character(*), intent(in) :: average, field, statistic
    integer, intent(out), optional :: stat
    integer(c_int64_t), allocatable :: extents(:)
    character(:), allocatable, target :: c_average, c_name, c_statistic
    type(c_result), target :: wanted

    allocate (extents(0))
    if (absent(self, stat)) return
    wanted%size = c_sizeof(wanted)
    call to_c(average, c_average, wanted%average)
    call to_c(field, c_name, wanted%field)
    call to_c(statistic, c_statistic, wanted%statistic)
    call check(self, invoke(self%api%describe, [self%handle, c_loc(wanted)]), stat)
    extents = wanted%extent(:wanted%dimensions)
    if (wanted%components > 1) extents = [extents, int(wanted%components, c_int64_t)]
  end function

  !> Reads one column of diagnostics.csv: its latest `value` (`exact`, if it is an integer), and its summary so far.
  subroutine diagnostic(self, name, value, exact, total, mean, standard_error, stat)
    class(fieldfold_averager), intent(inout) :: self
    character(*), intent(in) :: name
    real(c_double), intent(out), optional :: value, total, mean, standard_error
    integer(c_int64_t), intent(out), optional :: exact
    integer, intent(out), optional :: stat
    type(c_ptr), target :: list
    integer(c_size_t), target :: length
    type(c_ptr), pointer :: addresses(:)
    type(c_diagnostic), pointer :: column
    character(:), allocatable :: names
    integer :: i, status

    if (absent(self, stat)) return
    status = invoke(self%api%diagnostics, [self%handle, c_loc(list), c_loc(length)])
    call check(self, status, stat)
    if (status /= fieldfold_ok) return
    call c_f_pointer(list, addresses, [length])
    names = ""
    do i = 1, int(length)
      call c_f_pointer(addresses(i), column)
      names = names//" "//from_c(column%name)
      if (from_c(column%name) /= name) cycle
      if (refused(self, present(exact) .and. column%is_integer == 0, trim(name)//" is not an integer", stat)) return
      if (present(value)) value = column%value
      if (present(exact)) exact = column%integer
      if (present(total)) total = column%total
      if (present(mean)) mean = column%mean
      if (present(standard_error)) standard_error = column%standard_error
      return
    end do
    call fail(self, fieldfold_error_argument, "there is no diagnostic '"//trim(name)//"' among:"//names, stat)
  end subroutine

  !> Whether every `converged` bound is met.
  logical function converged(self, stat)
    class(fieldfold_averager), intent(inout) :: self
    integer, intent(out), optional :: stat
    integer(c_int32_t), target :: flag

    flag = 0
    if (.not. absent(self, stat)) call check(self, invoke(self%api%converged, [self%handle, c_loc(flag)]), stat)
    converged = flag /= 0
  end function

  !> Returns once the checkpoint is on disk. It is kept for as long as the path `keep_for` exists.
  subroutine checkpoint(self, stat, keep_for)
    class(fieldfold_averager), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(in), optional :: keep_for
    character(:), allocatable, target :: c_path
    type(c_ptr), target :: path
    procedure(of_list), pointer :: checkpoint_for

    if (absent(self, stat)) return
    if (present(keep_for)) call to_c(keep_for, c_path, path)
    call c_f_procpointer(self%api%checkpoint_for, checkpoint_for)
    call check(self, checkpoint_for(self%handle, c_loc(path), merge(1_c_size_t, 0_c_size_t, present(keep_for))), stat)
  end subroutine

  !> Writes a checkpoint and the last results, which stay readable. After a failure to write it can be repeated.
  subroutine close_averager(self, stat)
    class(fieldfold_averager), intent(inout) :: self
    integer, intent(out), optional :: stat

    if (.not. absent(self, stat)) call check(self, invoke(self%api%close, [self%handle]), stat)
  end subroutine

  !> Frees the memory and writes nothing. The variable can then be created again.
  subroutine destroy(self)
    class(fieldfold_averager), intent(inout) :: self
    procedure(destructor), pointer :: free

    if (.not. c_associated(self%handle)) return
    call c_f_procpointer(self%api%destroy, free)
    call free(self%handle)
    self%handle = c_null_ptr
    deallocate (self%components_first)
  end subroutine

  !> Returns why this averager's last failed call failed.
  function message(self)
    class(fieldfold_averager), intent(in) :: self
    character(:), allocatable :: message

    message = ""
    if (allocated(self%failure)) message = self%failure
  end function

  ! Arrays ------------------------------------------------------------------------------------------------------------

  type(fieldfold_array) function array_of_real32(name, array, lo) result(described)
    character(*), intent(in) :: name
    real(c_float), pointer, intent(in) :: array(..)
    integer, intent(in), optional :: lo(:)

    described%name = trim(name)//c_null_char
    if (associated(array)) call describe_array(described, name, array, lo)
  end function

  type(fieldfold_array) function array_of_real64(name, array, lo) result(described)
    character(*), intent(in) :: name
    real(c_double), pointer, intent(in) :: array(..)
    integer, intent(in), optional :: lo(:)

    described%name = trim(name)//c_null_char
    if (associated(array)) call describe_array(described, name, array, lo)
  end function

  type(fieldfold_array) function array_of_int32(name, array, lo) result(described)
    character(*), intent(in) :: name
    integer(c_int32_t), pointer, intent(in) :: array(..)
    integer, intent(in), optional :: lo(:)

    described%name = trim(name)//c_null_char
    if (associated(array)) call describe_array(described, name, array, lo)
  end function

  type(fieldfold_array) function array_of_int64(name, array, lo) result(described)
    character(*), intent(in) :: name
    integer(c_int64_t), pointer, intent(in) :: array(..)
    integer, intent(in), optional :: lo(:)

    described%name = trim(name)//c_null_char
    if (associated(array)) call describe_array(described, name, array, lo)
  end function

  subroutine describe_array(described, name, array, lo)
    type(fieldfold_array), intent(out) :: described
    character(*), intent(in) :: name
    type(*), intent(in), target :: array(..)
    integer, intent(in), optional :: lo(:)

    described%name = trim(name)//c_null_char
    if (present(lo)) then
      if (size(lo) > 3) return
      described%view%is_box = 1
      described%view%lo(:size(lo)) = lo - 1
    end if
    call c_view(array, described%view)
  end subroutine

  subroutine move_first_axis_last(view)
    type(c_array), intent(inout) :: view

    view%extent(:view%dimensions) = cshift(view%extent(:view%dimensions), 1)
    view%stride(:view%dimensions) = cshift(view%stride(:view%dimensions), 1)
  end subroutine

  logical function is_set(flag)
    logical, intent(in), optional :: flag

    is_set = .false.
    if (present(flag)) is_set = flag
  end function

  ! Failures ----------------------------------------------------------------------------------------------------------

  subroutine fail(self, status, reason, stat)
    class(fieldfold_averager), intent(inout) :: self
    integer, intent(in) :: status
    character(*), intent(in) :: reason
    integer, intent(out), optional :: stat

    if (.not. present(stat)) error stop "fieldfold: "//reason
    stat = status
    self%failure = reason
  end subroutine

  !> Passes on the status of a call into the library.
  subroutine check(self, status, stat)
    class(fieldfold_averager), intent(inout) :: self
    integer, intent(in) :: status
    integer, intent(out), optional :: stat
    procedure(text_function), pointer :: reason

    if (status == fieldfold_ok) then
      if (present(stat)) stat = status
    else
      call c_f_procpointer(self%api%message, reason)
      call fail(self, status, from_c(reason()), stat)
    end if
  end subroutine

  logical function refused(self, condition, reason, stat)
    class(fieldfold_averager), intent(inout) :: self
    logical, intent(in) :: condition
    character(*), intent(in) :: reason
    integer, intent(inout), optional :: stat

    refused = condition
    if (refused) call fail(self, fieldfold_error_argument, reason, stat)
  end function

  logical function absent(self, stat)
    class(fieldfold_averager), intent(inout) :: self
    integer, intent(inout), optional :: stat

    absent = refused(self, .not. c_associated(self%handle), "the averager has not been created", stat)
  end function

  logical function unusable(self, array, stat)
    class(fieldfold_averager), intent(inout) :: self
    type(fieldfold_array), intent(in) :: array
    integer, intent(inout), optional :: stat

    unusable = refused(self, .not. allocated(array%name), "a fieldfold_array in the list was never set", stat)
    if (unusable .or. array%view%size /= 0) return
    unusable = refused(self, .true., array%name(:len(array%name) - 1)//" must be a real or integer array of 32 or 64 " &
                       //"bits, of known shape, with at most 3 axes and the components (pass a(:)%member to " &
                       //"fieldfold_array through a pointer)", stat)
  end function

end module
