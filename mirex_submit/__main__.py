from mirex_submit.cli.main import main

main()
