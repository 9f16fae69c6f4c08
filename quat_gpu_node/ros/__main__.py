from quat_gpu_node.ros.main import main

raise SystemExit(main())
