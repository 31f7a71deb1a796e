# What `gpuimg sweep` found, for each image and each kind of card that it ran on. `gpuimg list` and
# docs/matrix.md take their evidence from here. An entry counts only while its lock and builder are
# those of today. scripts/update_receipts.py writes this file, and docs/formats.md describes it.
version: 1
receipts:
  tf1.13-scratch-cpu:
    run: {target: tf1.13-turing, time: '2027-01-02T15:48:21.846039Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing, broken: ampere ada hopper blackwell}
    simulated: [7.5 passed on 590.44.01]
    lock: sha256:4db924add94a91dbc0da8aa9e18d587584ef86b36d537c8de05d23f55bc908a7
    builder: sha256:149e8cf9d08539f9c75963b48aad29dac7f19be89130b44cbb3c1bc31404fa32
  tf1.14-scratch-cpu:
    run: {target: tf1.14-turing, time: '2027-01-02T15:49:50.094911Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing, broken: ampere ada hopper blackwell}
    simulated: [7.5 passed on 590.44.01]
    lock: sha256:a5eb0c8b92a91129f98028a8e7b84f9955919a399dbecfd71b2b43821256db93
    builder: sha256:32f825583fb7ee2efe7f42e1c5f6b1f54041ebff9138c258a83014dbc268604a
  tf1.15-scratch-bridged80-cpu:
    run: {target: tf1.15-ampere-bridged, time: '2027-01-02T16:45:30.812364Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell pascal, jit: volta turing hopper blackwell, native: ampere ada}
    simulated: [8.0 passed on 590.44.01, 8.6 passed on 590.44.01]
    lock: sha256:bd9f36f90c8735caf847eafdede71f92faba8ac6b5a5f637be18e7f574080988
    builder: sha256:103143b844845259458735450db2a30e4dccbd238a0e5964cea4a3c1e4c15b5d
  tf1.15-scratch-cpu:
    run: {target: tf1.15-turing, time: '2027-01-02T15:51:09.779559Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing, broken: ampere ada hopper blackwell}
    simulated: [7.5 passed on 590.44.01]
    lock: sha256:999eaf29fc4e99b66f80ba0b1ab2ff27cc474c2d3b20686e626116462eeefb06
    builder: sha256:a40132ca2747d75a69270368efb71d0e0c77ec47fe434a5557be627b157127c2
  tf2.0-scratch-cpu:
    run: {target: tf2.0-turing, time: '2027-01-02T15:52:10.643766Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing, broken: ampere ada hopper blackwell}
    simulated: [7.5 passed on 590.44.01]
    lock: sha256:d7f6509d81d64754557064ed5831ea4a25946b85470cbc8e7aff561871408656
    builder: sha256:5c64d4306f91b31cb24ee3616a488f4744b433cf55ba44f33946ec9e2652240d
  tf2.1-scratch-cpu:
    run: {target: tf2.1-turing, time: '2027-01-02T15:53:04.433858Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing, broken: ampere ada hopper blackwell}
    simulated: [7.5 passed on 590.44.01]
    lock: sha256:90f9f5439154bc6719078c41351ffc6edad16a268701749e1fb350539b866161
    builder: sha256:0954ef3ad81900da3a651093cd0d511ce0a890d909db193071d38c8cc883366d
  tf2.2-scratch-cpu:
    run: {target: tf2.2-turing, time: '2027-01-02T15:53:49.567400Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing, broken: ampere ada hopper blackwell}
    simulated: [7.5 passed on 590.44.01]
    lock: sha256:037d51ce76e66d01730f2179d3def89c6528d6eea44890961e28bb2c6b27dac7
    builder: sha256:e0d9dcd182f02bfa18a7dee5ddb887c57b09aff0d5ae0b89e2926fda624f56d6
  tf2.3-scratch-cpu:
    run: {target: tf2.3-turing, time: '2027-01-02T15:54:24.052872Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing, broken: ampere ada hopper blackwell}
    simulated: [7.5 passed on 590.44.01]
    lock: sha256:c607c40688d2c620e70a5fada4e83563860e649c50aecc04e1ac8a5341cf0319
    builder: sha256:3d1b3eeb3f9513cd0e55b778849b6745ac046b59bdbc02369e6537a75b039f1c
  tf2.4-scratch-cpu:
    run: {target: tf2.4-turing-scratch, time: '2027-01-02T15:55:42.393885Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing, broken: ampere ada hopper blackwell}
    simulated: [7.5 passed on 590.44.01]
    lock: sha256:ba9ff9d70f644f38c5411e2fe8e07ecac8d7f94f136723ea4058d59410931cfe
    builder: sha256:8c207105082601bc6e39dddf1f3b328644df01c705633a7e1b449a046f96bb8b
  tf2.5-scratch-cpu:
    run: {target: tf2.5-ampere-scratch, time: '2027-01-02T15:56:46.759033Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing ampere ada, jit: hopper, broken: blackwell}
    simulated: [8.0 passed on 590.44.01, 8.6 passed on 590.44.01]
    lock: sha256:088f24fca5540c6ea920dafb5d09d94b777bd92d41e749f02ff564cfa5348cef
    builder: sha256:62619c5cc4005279a10ed1551b462244023311645146a8ab9a9a625549e3f58d
  tf2.6-scratch-cpu:
    run: {target: tf2.6-ampere-scratch, time: '2027-01-02T15:57:34.882178Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing ampere ada, jit: hopper, broken: blackwell}
    simulated: [8.0 passed on 590.44.01, 8.6 passed on 590.44.01]
    lock: sha256:f480ed53275a996fc3ed3f36a61637b91214f7ea8479a7239de0b698e06dbfca
    builder: sha256:cf59cd4d88908808f9c351a328fe5de52547e2f2a1fcde4916a8f7d4b77aaf83
  tf2.7-scratch-cpu:
    run: {target: tf2.7-ampere-scratch, time: '2027-01-02T15:58:59.227504Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing ampere ada, jit: hopper, broken: blackwell}
    simulated: [8.0 passed on 590.44.01, 8.6 passed on 590.44.01]
    lock: sha256:56d85f21ee32048c2889365b3e89b0e293f731d0e863122ba69c2ecbbb9a962c
    builder: sha256:ad7a86a4bad5c1452fc84ff7245c5231ae677ccfd58fc7f61b79fdc5d6dd978c
  tf2.8-scratch-cpu:
    run: {target: tf2.8-ampere-scratch, time: '2027-01-02T16:00:30.739567Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing ampere ada, jit: hopper, broken: blackwell}
    simulated: [8.0 passed on 590.44.01, 8.6 passed on 590.44.01]
    lock: sha256:24cfaa305272da4cb280bff593e1c93432fb516395209575d5ab6e4ad45dc41a
    builder: sha256:cf670c7a4c9a12be2c344a20a53a8c3eb985cf601e9190029269b41042a06b68
  tf2.9-scratch-cpu:
    run: {target: tf2.9-ampere-scratch, time: '2027-01-02T16:02:23.887964Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing ampere ada, jit: hopper, broken: blackwell}
    simulated: [8.0 passed on 590.44.01, 8.6 passed on 590.44.01]
    lock: sha256:73c4b7200aa57d9f1b3ee5e4b338498eeae8b054921561cd4de513cfddd31446
    builder: sha256:fc1b3b156ac8e8af588a1e9b86ed2a1457a56a1cde661a26d3adda2ea4a5e5b3
  tf2.10-scratch-cpu:
    run: {target: tf2.10-ampere-scratch, time: '2027-01-02T16:04:06.124268Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing ampere ada, jit: hopper, broken: blackwell}
    simulated: [8.0 passed on 590.44.01, 8.6 passed on 590.44.01]
    lock: sha256:67d0c2c6877d6580189387977c38a9f256a19d23eaa90dabb13f317b0977480e
    builder: sha256:0826bcc5fb38a0e6bf505b725ca9e551424328ad8b9de024ffad2793601f38d5
  tf2.11-scratch-cpu:
    run: {target: tf2.11-ampere-scratch, time: '2027-01-02T16:05:22.167729Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing ampere ada, jit: hopper, broken: blackwell}
    simulated: [8.0 passed on 590.44.01, 8.6 passed on 590.44.01]
    lock: sha256:eda945880697f6867aff9b79507e43b9aee242e4f8a1d2cb364175a3ddc57bb7
    builder: sha256:7a30688c4e7796714926c0d37ab8a4d5ba5fbac857e4ade7cc4975101964e563
  tf2.12-scratch-cpu:
    run: {target: tf2.12-ada-scratch, time: '2027-01-02T16:07:35.358615Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler blackwell, native: maxwell pascal volta turing ampere ada, jit: hopper}
    simulated: [8.9 passed on 590.44.01]
    lock: sha256:0e2accecc38e546bf266b1920dd09490184937d74efc280df9aaee151dc09a86
    builder: sha256:634c200fd3d07637b145763678a76f90e4afeff92793bc3f0818a67027b61aa6
  tf2.13-scratch-cpu:
    run: {target: tf2.13-ada-scratch, time: '2027-01-02T16:08:37.029069Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler blackwell, native: maxwell pascal volta turing ampere ada, jit: hopper}
    simulated: [8.9 passed on 590.44.01]
    lock: sha256:3b6dfacbbdca0adde926297bac23c99243e74a47efd95baae78693b797177a35
    builder: sha256:8806909df9e27b3688d76789daf3dd770b8f3dff2017556637c6572b1ca2fbee
  tf2.14-scratch-cpu:
    run: {target: tf2.14-ada-scratch, time: '2027-01-02T16:09:52.949700Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler blackwell, native: maxwell pascal volta turing ampere ada, jit: hopper}
    simulated: [8.9 passed on 590.44.01]
    lock: sha256:e83168d422f2116059bb3a8d4fb642b71531c9f2d4e85054671abd418783f250
    builder: sha256:b7477967d872c18a8cedb7cdaeb57cc136a60ed621340d361e323a57f3304cc2
  tf2.15-scratch-cpu:
    run: {target: tf2.15-ada-scratch, time: '2027-01-02T16:12:15.267040Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler blackwell, native: maxwell pascal volta turing ampere ada, jit: hopper}
    simulated: [8.9 passed on 590.44.01]
    lock: sha256:e578ef0338174b68983b94c85ec15b33472d27dae974e4dd3dcbbffb7cf61e39
    builder: sha256:4beb47b4463bf6eba2d40ebfd42ed7c535aedcab8d8bca6d6be6538cb52e91b3
  tf2.16-scratch-cpu:
    run: {target: tf2.16-hopper-scratch, time: '2027-01-02T16:14:32.244379Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler blackwell, native: maxwell pascal volta turing ampere ada hopper}
    simulated: [9.0 passed on 590.44.01]
    lock: sha256:37c9b1a8c70404bda62a2b6508086acab55ff35b4952b454d0fc074cf358210e
    builder: sha256:572573986d658ec1027378fab9edf5b76fda0aa818ff69b07a0ce8381ea60249
  tf2.17-scratch-cpu:
    run: {target: tf2.17-hopper-scratch, time: '2027-01-02T16:16:11.013430Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell blackwell, native: pascal volta turing ampere ada hopper}
    simulated: [9.0 passed on 590.44.01]
    lock: sha256:2e7c91472557d559aad43ec65b0c047dc47677ef1710594ffd2a801fb6731f00
    builder: sha256:d7ae1fe6e7962955a405b100ce9e3399a54b97aa5b7dc9a03a7802d59f216e74
  tf2.18-scratch-cpu:
    run: {target: tf2.18-hopper-scratch, time: '2027-01-02T16:18:15.894937Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell blackwell, native: pascal volta turing ampere ada hopper}
    simulated: [9.0 passed on 590.44.01]
    lock: sha256:6566857d7d84dd2c0b496c2c7f8118ecd6f3d70e352e192c32f7a64a6776b817
    builder: sha256:0e29759d5022779f74d4b2e9e917d796d88cd397f70d653d44fbe67e85c3a8fc
  tf2.18-scratch-recompiled120-cpu:
    run: {target: tf2.18-sm120, time: '2027-01-02T16:33:21.740375Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell pascal volta turing ampere ada, jit: hopper blackwell}
    simulated: [12.0 passed on 590.44.01]
    lock: sha256:8c996442a8bf686e34e0bdb055f3bb0a72588d34e8d4adb59c8032a3d23c3f26
    builder: sha256:d830e1f92ced2f4dc63b08bf89420fdc2d037ac78faee245f2dbd47e775dff14
  tf2.19-scratch-cpu:
    run: {target: tf2.19-hopper-scratch, time: '2027-01-02T16:19:40.773654Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell blackwell, native: pascal volta turing ampere ada hopper}
    simulated: [9.0 passed on 590.44.01]
    lock: sha256:335c096e7d27d0aea483a3b876221d615fd3758e9adf4eb803d016c1aa2c5575
    builder: sha256:69ebfb6bbc61a4e5195bc1dc279535d335761b681da5988033f2c08a7fd8c79a
  tf2.20-scratch-cpu:
    run: {target: tf2.20-hopper-scratch, time: '2027-01-02T16:21:05.119086Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell blackwell, native: pascal volta turing ampere ada hopper}
    simulated: [9.0 passed on 590.44.01]
    lock: sha256:25a9b7cd09a68e8b03b147c3fe0a69605e34ead8460751fafac7bede80852eda
    builder: sha256:069a36dedd0d2f9ac90485de2c695bddfa291cd510af1626ec959da7df9442a8
  tf2.21-scratch-cpu:
    run: {target: tf2.21-hopper-scratch, time: '2027-01-02T16:23:33.462782Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell pascal volta, native: turing ampere ada hopper, jit: blackwell}
    simulated: [9.0 passed on 590.44.01]
    lock: sha256:3855b240c1a5f4fd96f2725131087bfe05b7ce74d6428897fc4f045243e34c4d
    builder: sha256:2cb7b67138c225bb98accdf79e9b491acc9612fbf92bf3751c12305f6fd6af31
  tf2.22-scratch-cpu:
    run: {target: tf2.22-hopper-scratch, time: '2027-01-02T16:25:31.268415Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell blackwell, native: pascal volta turing ampere ada hopper}
    simulated: [9.0 passed on 590.44.01]
    lock: sha256:f34b33e1e84e203335caa73c59bb8053b0d3c64a2b6be40a2d4b362a0175a622
    builder: sha256:aa62f8d77bacafd4d02be44f66d62f916423a1a295a1f9522c61b35f025184b4
