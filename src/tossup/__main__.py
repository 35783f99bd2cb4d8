from tossup.cli import main

main()
