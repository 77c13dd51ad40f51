!> Runs the case that the first argument names. References are Fortran's own intrinsics over every sample.
program module_test
  use, intrinsic :: iso_fortran_env, only: int16, int32, int64, real32, real64
  use fieldfold
  implicit none

  character(*), parameter :: quiet = "{output: false, "
  real(real64), parameter :: one = 1
  type(fieldfold_averager) :: averager
  character(32) :: name
  integer :: seeds, i

  call random_seed(size=seeds)
  call random_seed(put=[(i, i=1, seeds)])
  call get_command_argument(1, name)
  select case (name)
  case ("types"); call types
  case ("sections"); call sections
  case ("vectors"); call vectors
  case ("boxes"); call boxes
  case ("grids"); call grids
  case ("clock"); call clock
  case ("diagnostics"); call diagnostics
  case ("convergence"); call convergence
  case ("restart"); call restart
  case ("rollback"); call rollback
  case ("failures"); call failures
  case ("unchecked"); call averager%create("absent.yaml")
  case default; error stop "no such case"
  end select
  call averager%destroy()

contains

  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what

    if (.not. condition) error stop "failed: "//what//" (last message: "//averager%message()//")"
  end subroutine

  elemental logical function near(actual, expected)
    real(real64), intent(in) :: actual, expected

    near = abs(actual - expected) <= 1e-12_real64*max(one, abs(expected))
  end function

  subroutine start(yaml)
    character(*), intent(in) :: yaml

    call averager%destroy()
    call averager%create(text=quiet//yaml//"}")
  end subroutine

  subroutine types
    real(real64), target :: a(5, 3)
    real(real32), target :: b(5, 3)
    integer(int32), target :: c(5, 3)
    integer(int64), target :: d(5, 3)
    real(real64) :: mean(5, 3)
    real(real32) :: single(5, 3)

    call start("averages: {all: {fields: [a, b, c, d]}}")
    c = reshape([(i - 7, i=1, 15)], shape(c))
    a = c/8.0_real64
    b = c/4.0
    d = c*2_int64**40
    call averager%step(one, one, "a", 3*a, "b", 3*b, "c", 3*c, "d    ", 3*d)
    call averager%step(2*one, one, [fieldfold_array("a", a), fieldfold_array("b", b), fieldfold_array("c", c), &
                                    fieldfold_array("d", d)])
    call averager%result("all", "a", "mean", mean)
    call expect(all(near(mean, 2*a)), "real64")
    call averager%result("all", "b", "mean", single)
    call expect(all(near(one*single, 2*one*b)), "real32")
    call averager%result("all", "c", "mean", mean)
    call expect(all(near(mean, 2*one*c)), "int32")
    call averager%result("all", "d", "mean", mean)
    call expect(all(near(mean, 2*one*d)), "int64")
  end subroutine

  !> Random sections of any stride and direction. A list made once sees later values, so it holds no copy.
  subroutine sections
    type :: cell
      real(real32) :: before
      real(real64) :: value
    end type
    real(real64), target :: a(9, 8, 7)
    type(cell), target :: cells(6)
    real(real64), pointer :: section(:, :, :), member(:)
    real(real64), allocatable :: total(:, :, :)
    real(real64) :: into(9, 8, 7), draw(3, 2), line(6)
    type(fieldfold_array) :: list(1)
    integer :: trial, step, first(3), last(3), by(3)

    do trial = 1, 20
      call random_number(draw)
      by = (1 + int(3*draw(:, 1)))*merge(1, -1, draw(:, 2) < 0.5)
      first = merge([2, 1, 2], shape(a), by > 0)
      last = merge(shape(a), [1, 2, 1], by > 0)
      section => a(first(1):last(1):by(1), first(2):last(2):by(2), first(3):last(3):by(3))
      list(1) = fieldfold_array("a", a(first(1):last(1):by(1), first(2):last(2):by(2), first(3):last(3):by(3)))
      call start("averages: {all: {fields: [a]}}")
      do step = 1, 10
        call random_number(a)
        if (step == 1) total = 0*section
        total = total + section
        if (mod(step, 2) == 0) call averager%step(step*one, one, list)
        if (mod(step, 2) == 1) call averager%step(step*one, one, "a", section)
      end do
      call expect(all(averager%result_shape("all", "a", "mean") == shape(section)), "shape")
      into = -1
      associate (part => into(first(1):last(1):by(1), first(2):last(2):by(2), first(3):last(3):by(3)))
        call averager%result("all", "a", "mean", part)
        call expect(all(near(part, total/10)), "mean of a section")
      end associate
      call expect(count(into >= 0) == size(section), "nothing else is written")
    end do

    call start("averages: {all: {fields: [a]}}")
    cells%before = -1
    member => cells%value
    list(1) = fieldfold_array("a", member)
    cells%value = [(i, i=1, 6)]
    call averager%step(one, one, list)
    call averager%step(2*one, one, "a", cells%value)
    call averager%result("all", "a", "mean", line)
    call expect(all(near(line, cells%value)), "a member of an array of structures")
  end subroutine

  subroutine vectors
    real(real64) :: u(3, 4, 3, 6), mean(3, 4, 3), last(4, 3, 3), stress(6, 4, 3)
    integer :: step

    call random_number(u)
    call start("averages: {all: {fields: [u, v], statistics: [mean, covariance]}}")
    call averager%grid(cells=[4, 3])
    call averager%declare("u", components=3, components_first=.true.)
    call averager%declare("v", components=3)
    do step = 1, 6
      call averager%step(step*one, one, "u", u(:, :, :, step), "v", reshape(u(:, :, :, step), [4, 3, 3], order=[3, 1, 2]))
    end do
    call averager%result("all", "u", "mean", mean, components_first=.true.)
    call expect(all(near(mean, sum(u, 4)/6)), "components first")
    call averager%result("all", "v", "mean", last)
    call expect(all([(all(near(last(:, :, i), mean(i, :, :))), i=1, 3)]), "components last")
    call expect(all(averager%result_shape("all", "u", "covariance") == [4, 3, 6]), "shape")
    call averager%result("all", "u", "covariance", stress, components_first=.true.)
    call expect(all(near(stress(4, :, :), sum(u(1, :, :, :)*u(2, :, :, :), 3)/6 - mean(1, :, :)*mean(2, :, :))), "XY")
  end subroutine

  subroutine boxes
    real(real64), target :: left(0:4, 0:5), right(3:8, 0:5)
    real(real64) :: mean(7, 4), corner(2, 2)

    call random_number(left)
    call random_number(right)
    call start("averages: {all: {fields: [a]}}")
    call averager%grid(cells=[7, 4])
    call averager%declare("a", ghosts=[1, 1])
    call averager%step(one, one, [fieldfold_array("a", left, lo=[1, 1]), fieldfold_array("a", right, lo=[4, 1])])
    call averager%step(2*one, one, [fieldfold_array("a", right, lo=[4, 1]), fieldfold_array("a", left, lo=[1, 1])], &
                       moved=.true.)
    call averager%result("all", "a", "mean", mean)
    call expect(all(near(mean(:3, :), left(1:3, 1:4))) .and. all(near(mean(4:, :), right(4:7, 1:4))), "two boxes")
    call averager%result("all", "a", "mean", corner, lo=[6, 3])
    call expect(all(near(corner, right(6:7, 3:4))), "a box of the result")
  end subroutine

  subroutine grids
    real(real64) :: value

    call start("diagnostics: {a: [integral]}")
    call averager%grid(cells=[2], origin=[one], spacing=[one/2], periodic=[.true.])
    call averager%declare("a", nodes=[.true.])
    call averager%step(one, one, "a", [2, 6, 2])
    call averager%diagnostic("a_integral", value)
    call expect(near(value, 4*one), "periodic nodes")

    call start("diagnostics: {a: [integral]}, averages: {probe: {fields: [a], region: {x: 2.0, z: centre}}}")
    call averager%grid(x=[0, 1, 4]*one, z=[0, 2]*one)
    call averager%step(one, one, "a", reshape([1, 10], [2, 1]))
    call averager%diagnostic("a_integral", value)
    call expect(near(value, 62*one), "stretched")
    call averager%result("probe", "a", "mean", value)
    call expect(near(value, 10*one), "a probe is a scalar")

    call start("diagnostics: {a: [integral]}")
    call averager%grid(volumes=[1, 2, 3]*one, ids=[7_int64, 3_int64, 9_int64])
    call averager%step(one, one, "a", [1, 10, 100])
    call averager%diagnostic("a_integral", value)
    call expect(near(value, 321*one), "a flat list")
  end subroutine

  subroutine clock
    real(real64) :: mean(1)

    call start("averages: {all: {fields: [a]}, cycle: {fields: [a], phase: {period: 4, bins: 2}}}")
    call averager%step(0*one, name1="a", array1=[99], number=0)
    call averager%step(one, name1="a", array1=[2], number=1)
    call averager%step(4*one, name1="a", array1=[6], number=2)
    call averager%result("all", "a", "mean", mean)
    call expect(near(mean(1), 5*one), "without dt")
    call averager%result("cycle", "a", "mean", mean, bin=1)
    call expect(near(mean(1), 4*one), "bins count from 1")
  end subroutine

  subroutine diagnostics
    integer(int64), parameter :: hits(3) = [2_int64**60, 1_int64, 2_int64]
    integer(int64) :: exact
    real(real64) :: value, total, mean

    call start("diagnostics: {hits: [sum, count]}")
    call averager%declare("hits", particle=.true.)
    call averager%step(one, one, "hits", hits(:0))
    call averager%step(4*one, 3*one, "hits", hits)
    call averager%diagnostic("hits_sum", exact=exact)
    call expect(exact == sum(hits), "an exact sum")
    call averager%diagnostic("hits_count", value, total=total, mean=mean)
    call expect(all(near([value, total, mean], [3*one, 3*one, 9*one/4])), "the summary")
  end subroutine

  subroutine convergence
    real(real64) :: a(50), error(50)
    integer :: step

    call start("averages: {all: {fields: [a], statistics: [mean, stderr], converged: {absolute: 0.01}}}")
    do step = 1, 5000
      call random_number(a)
      call averager%step(step*one, one, "a", a)
      if (averager%converged()) exit
    end do
    ! Uniform noise has variance 1/12, so the bound is met after 833 steps.
    call expect(step > 700 .and. step < 2500, "it stops soon after the bound is met")
    call averager%result("all", "a", "stderr", error)
    call expect(norm2(error)/sqrt(50*one) < 0.01, "the error bars")
  end subroutine

  subroutine restart
    character(*), parameter :: yaml = "{output: {directory: restart-out}, averages: {all: {fields: [a]}}}"
    real(real64) :: mean(2)

    call execute_command_line("rm -rf restart-out")
    call averager%create(text=yaml)
    call averager%step(one, one, "a", [1, 2])
    call averager%checkpoint()
    call averager%destroy()
    call averager%create(text=yaml)
    call averager%step(2*one, one, "a", [3, 6])
    call averager%close()
    call averager%result("all", "a", "mean", mean)
    call expect(all(near(mean, [2, 4]*one)), "both runs count")
  end subroutine

  subroutine rollback
    character(*), parameter :: yaml = "{output: {directory: rollback-out}, checkpoint: {keep: 1}, " &
                                      //"averages: {all: {fields: [a]}}}"
    real(real64) :: mean(2), centres(3, 2)
    integer :: stat, step

    call execute_command_line("rm -rf rollback-out && touch rollback-dump")
    centres = reshape([0, 0, 0, 1, 0, 0], [3, 2])
    call averager%create(text=yaml)
    call averager%grid(volumes=[one, one], centres=centres)
    call averager%step(one, one, "a", [1, 2])
    call averager%checkpoint(keep_for="rollback-dump")
    do step = 2, 4
      call averager%step(step*one, one, "a", [99, 99])
      call averager%checkpoint()
    end do
    call averager%destroy()

    call averager%create(text=yaml)
    call averager%grid(volumes=[one, one], centres=centres(:, 2:1:-1))
    call averager%step(2*one, one, "a", [3, 6], stat=stat)
    call expect_failure(stat, fieldfold_error_checkpoint, "another order")
    call averager%grid(volumes=[one, one], centres=2*centres, moving=.true.)
    call averager%step(2*one, one, "a", [3, 6])
    call averager%result("all", "a", "mean", mean)
    call expect(all(near(mean, [2, 4]*one)), "the abandoned steps do not count")
  end subroutine

  subroutine expect_failure(stat, status, words)
    integer, intent(in) :: stat, status
    character(*), intent(in) :: words

    call expect(stat == status .and. index(averager%message(), words) > 0, words)
  end subroutine

  subroutine failures
    real(real64), pointer :: nothing(:)
    real(real64) :: mean(2), deep(1, 1, 1, 1, 1)
    type(fieldfold_array) :: unset(1)
    integer :: stat

    call averager%step(one, one, "phi", [1, 2], stat=stat)
    call expect_failure(stat, fieldfold_error_argument, "not been created")
    call averager%create("any.yaml", library="./absent.so", stat=stat)
    call expect_failure(stat, fieldfold_error_library_not_found, "absent.so")
    call averager%create(text="averagse: {}", stat=stat)
    call expect_failure(stat, fieldfold_error_config, "averagse")

    call start("averages: {all: {fields: [phi]}}, diagnostics: {phi: [max]}")
    call averager%create("any.yaml", stat=stat)
    call expect_failure(stat, fieldfold_error_argument, "already exists")
    call averager%grid(cells=[1, 1, 1, 1], stat=stat)
    call expect_failure(stat, fieldfold_error_argument, "3 axes")
    call averager%grid(cells=[2], spacing=[one, one], stat=stat)
    call expect_failure(stat, fieldfold_error_argument, "spacing")
    call averager%grid(cells=[2], volumes=[one, one], stat=stat)
    call expect_failure(stat, fieldfold_error_argument, "one of")
    call averager%result("all", "phi", "mean", mean, stat=stat)
    call expect_failure(stat, fieldfold_error_no_result, "")
    call averager%step(one, one, "phi", [1_int16, 2_int16], stat=stat)
    call expect_failure(stat, fieldfold_error_argument, "phi must be")
    call averager%step(one, one, "phi", [(1.0, 0.0), (2.0, 0.0)], stat=stat)
    call expect_failure(stat, fieldfold_error_argument, "phi must be")
    call averager%step(one, one, "phi", deep, stat=stat)
    call expect_failure(stat, fieldfold_error_argument, "phi must be")
    call averager%step(one, one, "phi", [1, 2], "rho", stat=stat)
    call expect_failure(stat, fieldfold_error_argument, "a name and an array")
    call averager%step(one, one, unset, stat=stat)
    call expect_failure(stat, fieldfold_error_argument, "never set")
    nullify (nothing)
    call averager%step(one, one, [fieldfold_array("phi", nothing)], stat=stat)
    call expect_failure(stat, fieldfold_error_argument, "phi must be")

    call averager%step(one, one, "phi", [1, 2]*one, stat=stat)
    call expect(stat == fieldfold_ok, "a good step")
    call averager%step(2*one, one, "phi", [1, 2, 3]*one, stat=stat)
    call expect_failure(stat, fieldfold_error_argument, "phi")
    call averager%diagnostic("phi_min", stat=stat)
    call expect_failure(stat, fieldfold_error_argument, "phi_max")
    call averager%result("all", "phi", "mean", mean)
    call expect(all(near(mean, [1, 2]*one)), "refused calls change nothing")
  end subroutine

end program
