from streamfim.cli.entry import main

main()
