from sparring_cli.main import main

main()
