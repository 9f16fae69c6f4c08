from quat_gpu_node.ros.node.main import main

raise SystemExit(main())
