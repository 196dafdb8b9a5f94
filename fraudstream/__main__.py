from fraudstream.cli.app import main

main()
