from _feedbench_command import main

main()
