! update_to.c in Fortran, for OpenACC or OpenMP. MISTAKE 1 stops one element early, 2 swaps two
! indices, and 3 leaves out the update.
module solver
  implicit none
  integer, parameter :: side = 250, rows = 200
contains
  subroutine apply(u, wall)
    real(8) :: u(side, rows), wall(side, rows)
    integer :: i, j
    !$acc parallel loop collapse(2) present(u, wall)
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, rows
      do i = 1, side - merge(1, 0, MISTAKE == 1)
        if (MISTAKE == 2 .and. i <= rows) then
          u(i, j) = 0.5d0 * u(i, j) + wall(j, i)
        else
          u(i, j) = 0.5d0 * u(i, j) + wall(i, j)
        end if
      end do
    end do
  end subroutine
end module

program main
  use solver
  implicit none
  real(8), allocatable :: u(:, :), wall(:, :)
  integer :: i, step

  u = reshape([(1 + mod(i, 97) / 7d0, i = 0, side * rows - 1)], [side, rows])
  wall = reshape([(2 + mod(i, 97) / 7d0, i = 0, side * rows - 1)], [side, rows])
  !$acc data copy(u) copyin(wall)
  !$omp target data map(tofrom: u) map(to: wall)
  do step = 1, 10
    if (step == 6) then
      wall(84, 134) = 40
#if MISTAKE != 3
      !$acc update device(wall)
      !$omp target update to(wall)
#endif
    end if
    call apply(u, wall)
  end do
  !$omp end target data
  !$acc end data
end program
