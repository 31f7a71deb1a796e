# What `gpuimg sweep` found, for each image and each kind of card that it ran on. `gpuimg list` and
# docs/matrix.md take their evidence from here. An entry counts only while its lock and builder are
# those of today. scripts/update_receipts.py writes this file, and docs/formats.md describes it.
version: 1
receipts:
  tf1.13-scratch-bridged80-cpu:
    run: {target: tf1.13-ampere-bridged, time: '2027-01-04T22:54:22.981155Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell pascal, jit: volta turing hopper blackwell, native: ampere ada}
    simulated: [8.0 passed on 590.44.01, 8.6 passed on 590.44.01]
    lock: sha256:52bbdddd0edf66fa5b33132366f871692d5bec08be9ff36f16fb03d79a4ef8c7
    builder: sha256:054b00329058b2dc56e16e37bc75813e314b40b3b888a3d8ec4d0b19fea4a89c
  tf1.13-scratch-cpu:
    run: {target: tf1.13-sm75, time: '2027-01-05T18:58:36.807787Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing, broken: ampere ada hopper blackwell}
    simulated: [7.5 passed on 590.44.01]
    lock: sha256:4db924add94a91dbc0da8aa9e18d587584ef86b36d537c8de05d23f55bc908a7
    builder: sha256:8c598e9eb9119cafdbf665f61743300b2d22251c91e821e952d0dd58b04de008
  tf1.14-scratch-cpu:
    run: {target: tf1.14-sm75, time: '2027-01-05T19:01:26.559739Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing, broken: ampere ada hopper blackwell}
    simulated: [7.5 passed on 590.44.01]
    lock: sha256:a5eb0c8b92a91129f98028a8e7b84f9955919a399dbecfd71b2b43821256db93
    builder: sha256:82495c51260adb93dbf940f60bbbb640fd84fb17d5e01b58a750e980a0a61f86
  tf1.15-scratch-bridged80-cpu:
    run: {target: tf1.15-sm80-bridged, time: '2027-01-05T19:59:37.224046Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell pascal, jit: volta turing hopper blackwell, native: ampere ada}
    simulated: [8.0 passed on 590.44.01, 8.6 passed on 590.44.01, 8.9 passed on 590.44.01]
    lock: sha256:bd9f36f90c8735caf847eafdede71f92faba8ac6b5a5f637be18e7f574080988
    builder: sha256:b343f5142694b37651457607a96d1d612b30e0722ab18e9bee03124427a9ba10
  tf1.15-scratch-cpu:
    run: {target: tf1.15-sm75, time: '2027-01-05T19:04:28.375671Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing, broken: ampere ada hopper blackwell}
    simulated: [7.5 passed on 590.44.01]
    lock: sha256:999eaf29fc4e99b66f80ba0b1ab2ff27cc474c2d3b20686e626116462eeefb06
    builder: sha256:2e5d79d80875a447a9c8cc025b7dabeb2da0f44c01236370332e1db083a7b232
  tf2.0-scratch-cpu:
    run: {target: tf2.0-sm75, time: '2027-01-05T19:07:01.473920Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing, broken: ampere ada hopper blackwell}
    simulated: [7.5 passed on 590.44.01]
    lock: sha256:d7f6509d81d64754557064ed5831ea4a25946b85470cbc8e7aff561871408656
    builder: sha256:d62f995dc3cda6144750a7e5a5681d83450b2fefb5bd9109cb0a0b8f05ec59b4
  tf2.1-scratch-cpu:
    run: {target: tf2.1-sm75, time: '2027-01-05T19:11:19.875057Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing, broken: ampere ada hopper blackwell}
    simulated: [7.5 passed on 590.44.01]
    lock: sha256:90f9f5439154bc6719078c41351ffc6edad16a268701749e1fb350539b866161
    builder: sha256:c37994fff838ff15abd461a5e722db43d45b1476932e81102a39d5eeee962e45
  tf2.2-scratch-cpu:
    run: {target: tf2.2-sm75, time: '2027-01-05T19:14:12.131811Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing, broken: ampere ada hopper blackwell}
    simulated: [7.5 passed on 590.44.01]
    lock: sha256:037d51ce76e66d01730f2179d3def89c6528d6eea44890961e28bb2c6b27dac7
    builder: sha256:ba96af9df682495450fa75ade6ddad8382ce9fe2277caed2d98d3b29d1c9ff1f
  tf2.3-scratch-bridged80-cpu:
    run: {target: tf2.3-ampere-bridged, time: '2027-01-04T22:57:10.537365Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell pascal, jit: volta turing hopper blackwell, native: ampere ada}
    simulated: [8.0 passed on 590.44.01, 8.6 passed on 590.44.01]
    lock: sha256:1f9626fd069cb0fc8752f2818595e5f6f1bd3227c9a177d2e369b3aee4730fea
    builder: sha256:e3671723474a9b5280326710a797f97a5d21a25b612081742427678623fd2570
  tf2.3-scratch-cpu:
    run: {target: tf2.3-sm75, time: '2027-01-05T19:16:23.783688Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing, broken: ampere ada hopper blackwell}
    simulated: [7.5 passed on 590.44.01]
    lock: sha256:c607c40688d2c620e70a5fada4e83563860e649c50aecc04e1ac8a5341cf0319
    builder: sha256:547a71212a39fca250469db3e3f291452326c5df6409169396b200dcd4c78657
  tf2.4-scratch-cpu:
    run: {target: tf2.4-sm80-scratch, time: '2027-01-05T18:58:26.130762Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing, broken: ampere ada hopper blackwell}
    simulated: [8.0 passed on 590.44.01]
    lock: sha256:ba9ff9d70f644f38c5411e2fe8e07ecac8d7f94f136723ea4058d59410931cfe
    builder: sha256:a325c3f51132ff390c294d13e2473ab6a6b525910105efa43b6952d61851aeb4
  tf2.4-scratch-stock11.8-cpu:
    run: {target: tf2.4-sm89-scratch, time: '2027-01-05T19:35:24.874059Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler hopper blackwell, native: maxwell pascal volta turing ampere ada}
    simulated: [8.9 passed on 590.44.01]
    lock: sha256:a497d251c2a4314c873b65812dc4ec0c140036dcb2b966b65d8d1cefe6bdbcd4
    builder: sha256:588b2d78163bb20aac47412da2546039f73e7bd9bee5e560da37479fce0f379b
  tf2.5-scratch-bridged-cpu-jit:
    run: {target: tf2.5-sm120-bridged-jit, time: '2027-01-04T11:40:20.842019Z'}
    result: {audit: passed, verdict: jit, smoke_test: passed}
    families: {broken: kepler, native: maxwell pascal volta turing ampere ada, jit: hopper blackwell}
    simulated: [12.0 passed on 590.44.01]
    lock: sha256:eddacbb0be48bbb809600c5ca1f49a29666abae057cfc9ed01a2951cefa49947
    builder: sha256:aaf1543e5f0459aa016a037e73272c52b1ae5e3884ba8b012223e9f9fa071ab7
  tf2.5-scratch-cpu:
    run: {target: tf2.5-sm80-scratch, time: '2027-01-05T19:03:18.190492Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing ampere ada, jit: hopper, broken: blackwell}
    simulated: [8.0 passed on 590.44.01]
    lock: sha256:088f24fca5540c6ea920dafb5d09d94b777bd92d41e749f02ff564cfa5348cef
    builder: sha256:2bd08a0cd7f47bec8b10ddafc97432f3b548d119cd869c2802a688cea98e6441
  tf2.5-scratch-stock11.8-cpu:
    run: {target: tf2.5-sm89-scratch, time: '2027-01-05T19:37:26.300859Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler blackwell, native: maxwell pascal volta turing ampere ada, jit: hopper}
    simulated: [8.9 passed on 590.44.01]
    lock: sha256:f956c170f9febf2acfa5c921a724be4f561862706423bc3460b092f1d0d83d74
    builder: sha256:858b7ab20533fe3290d7127e7adbc330af207d513d8121be132e2d053cd25c0b
  tf2.6-scratch-bridged-cpu-jit:
    run: {target: tf2.6-sm120-bridged-jit, time: '2027-01-04T11:41:55.084826Z'}
    result: {audit: passed, verdict: jit, smoke_test: passed}
    families: {broken: kepler, native: maxwell pascal volta turing ampere ada, jit: hopper blackwell}
    simulated: [12.0 passed on 590.44.01]
    lock: sha256:15377bae124335619fb6c1ff4e18e24904f5b8c20420b860518f3d43673ec1f6
    builder: sha256:2497e75788985468507658e4b3cd5eab38e417eb0f1f6da2e126981dfb20c377
  tf2.6-scratch-cpu:
    run: {target: tf2.6-sm80-scratch, time: '2027-01-05T19:05:37.868645Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing ampere ada, jit: hopper, broken: blackwell}
    simulated: [8.0 passed on 590.44.01]
    lock: sha256:f480ed53275a996fc3ed3f36a61637b91214f7ea8479a7239de0b698e06dbfca
    builder: sha256:cea884502d987fa571a199abb84bfe7197e349616e45348a58f87a3d22603931
  tf2.6-scratch-stock11.8-cpu:
    run: {target: tf2.6-sm89-scratch, time: '2027-01-05T19:39:49.501342Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler blackwell, native: maxwell pascal volta turing ampere ada, jit: hopper}
    simulated: [8.9 passed on 590.44.01]
    lock: sha256:3e5563fea2897ff67f767d9104b0687257bd110cb38242249e5494bdd83909d8
    builder: sha256:70140bc4f20d2b51250d7f44e595982136946a146ed0698cc375b1a3a0a15553
  tf2.7-scratch-bridged-cpu-jit:
    run: {target: tf2.7-sm120-bridged-jit, time: '2027-01-04T11:43:50.201380Z'}
    result: {audit: passed, verdict: jit, smoke_test: passed}
    families: {broken: kepler, native: maxwell pascal volta turing ampere ada, jit: hopper blackwell}
    simulated: [12.0 passed on 590.44.01]
    lock: sha256:9b9ef798a287c7e8018f8705fd14f6ac811df16bed8e7d3fac4fe445eeef319a
    builder: sha256:9fb3e5a33de8224e83cf7a8474bc5a573c8504368a18b1db3ec39ee9f8233865
  tf2.7-scratch-cpu:
    run: {target: tf2.7-sm80-scratch, time: '2027-01-05T19:08:15.397450Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing ampere ada, jit: hopper, broken: blackwell}
    simulated: [8.0 passed on 590.44.01]
    lock: sha256:56d85f21ee32048c2889365b3e89b0e293f731d0e863122ba69c2ecbbb9a962c
    builder: sha256:c2452ace46b6e75619e6ac6b67551db76cd843f5d11647d0328cc0cdff94688d
  tf2.7-scratch-stock11.8-cpu:
    run: {target: tf2.7-sm89-scratch, time: '2027-01-05T19:42:18.759874Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler blackwell, native: maxwell pascal volta turing ampere ada, jit: hopper}
    simulated: [8.9 passed on 590.44.01]
    lock: sha256:67e7c67eabc1677ace0869d2eed6f4cf0808e0344c4a49d5f15602fea2b7b7bc
    builder: sha256:254609fe05fe71a9c376c9f54f483da490965cfbd34abcb860d01e97500aa07d
  tf2.8-scratch-bridged-cpu-jit:
    run: {target: tf2.8-sm120-bridged-jit, time: '2027-01-04T11:45:18.435025Z'}
    result: {audit: passed, verdict: jit, smoke_test: passed}
    families: {broken: kepler, native: maxwell pascal volta turing ampere ada, jit: hopper blackwell}
    simulated: [12.0 passed on 590.44.01]
    lock: sha256:d083287ba5f9b8c5f05553d82b353699c4287e09695767ffbe4acd9a84ab7c46
    builder: sha256:ac59b9f758796568a136ea02f4a8ccd4d11669b8a15a3c11a7decd6e0ed0863e
  tf2.8-scratch-cpu:
    run: {target: tf2.8-sm80-scratch, time: '2027-01-05T19:11:31.063777Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing ampere ada, jit: hopper, broken: blackwell}
    simulated: [8.0 passed on 590.44.01]
    lock: sha256:24cfaa305272da4cb280bff593e1c93432fb516395209575d5ab6e4ad45dc41a
    builder: sha256:e9c314b0555426ca73436d12752373e56e461e8277ce0e736e7a0d3926e5f452
  tf2.8-scratch-stock11.8-cpu:
    run: {target: tf2.8-sm89-scratch, time: '2027-01-05T19:44:40.246491Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler blackwell, native: maxwell pascal volta turing ampere ada, jit: hopper}
    simulated: [8.9 passed on 590.44.01]
    lock: sha256:72f802cf3ef74ed98e408b9cd03c95b8eb85615bf254eb150ce3c2a4ef33fbb2
    builder: sha256:7a004309dc7db2aa394a372241ff9e4dcead78ebe96ad6364650ac105b8c2ffa
  tf2.9-scratch-bridged-cpu-jit:
    run: {target: tf2.9-sm120-bridged-jit, time: '2027-01-04T11:46:38.866673Z'}
    result: {audit: passed, verdict: jit, smoke_test: passed}
    families: {broken: kepler, native: maxwell pascal volta turing ampere ada, jit: hopper blackwell}
    simulated: [12.0 passed on 590.44.01]
    lock: sha256:6ca9cb641e68d55b00fa1c729b713c4c1245e24e78de5676b463dbfe5d839ee6
    builder: sha256:61446bade38b25ac088b131247b706324a77f295e82681aa8cf396ba921c75d9
  tf2.9-scratch-cpu:
    run: {target: tf2.9-sm80-scratch, time: '2027-01-05T19:14:18.468724Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing ampere ada, jit: hopper, broken: blackwell}
    simulated: [8.0 passed on 590.44.01]
    lock: sha256:73c4b7200aa57d9f1b3ee5e4b338498eeae8b054921561cd4de513cfddd31446
    builder: sha256:94fbbac17c50cb385de68fa8e006472d299c4ca2aeb274486fc5fc3c449b3afe
  tf2.9-scratch-stock11.8-cpu:
    run: {target: tf2.9-sm89-scratch, time: '2027-01-05T19:47:17.414192Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler blackwell, native: maxwell pascal volta turing ampere ada, jit: hopper}
    simulated: [8.9 passed on 590.44.01]
    lock: sha256:d110f7d000ec6d68e079d66bc7de5b6a13af1379e86ce9207283401eedf89f7f
    builder: sha256:5f6ba8220d05986e4a4fa574a64febfb9d2c524c5689d5d8988d1aee7f68fa8d
  tf2.10-scratch-bridged120-cpu:
    run: {target: tf2.10-sm120-bridged, time: '2027-01-04T12:02:05.706165Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell pascal volta turing, jit: ampere ada hopper blackwell}
    simulated: [12.0 passed on 590.44.01]
    lock: sha256:2bfe24e53b94d5e5554d3fbff413863a7fe689e83b51be0f3db598b12fab5dcf
    builder: sha256:1af00d1cf1ad19e741ce38d263307a8927cb7d10aa527880374f4b897c127f80
  tf2.10-scratch-cpu:
    run: {target: tf2.10-sm80-scratch, time: '2027-01-05T19:16:24.270837Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing ampere ada, jit: hopper, broken: blackwell}
    simulated: [8.0 passed on 590.44.01]
    lock: sha256:67d0c2c6877d6580189387977c38a9f256a19d23eaa90dabb13f317b0977480e
    builder: sha256:cfc4fad51f0865144657f02e4db344213e3e26079c6bf411d870890913ed4bad
  tf2.10-scratch-stock11.8-cpu:
    run: {target: tf2.10-sm89-scratch, time: '2027-01-05T19:49:34.246903Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler blackwell, native: maxwell pascal volta turing ampere ada, jit: hopper}
    simulated: [8.9 passed on 590.44.01]
    lock: sha256:5bc69c3e193151a660eec5fb652fa71498dd857498c76d64c0c493cb22284cff
    builder: sha256:44467049e0798a6235d1a1534929b7ecef28fdafba4a81095bb2eecc1c7d8e0e
  tf2.11-scratch-bridged-cpu-jit:
    run: {target: tf2.11-sm120-bridged-jit, time: '2027-01-04T11:47:45.584800Z'}
    result: {audit: passed, verdict: jit, smoke_test: passed}
    families: {broken: kepler, native: maxwell pascal volta turing ampere ada, jit: hopper blackwell}
    simulated: [12.0 passed on 590.44.01]
    lock: sha256:3b666c48cb0efdd393c643b818e13c724aeb18590063a70c888f2de76282687a
    builder: sha256:5691ac373ee85d802ae8a4d26103d25acc6c315d08233bb0516485be71c52952
  tf2.11-scratch-cpu:
    run: {target: tf2.11-sm80-scratch, time: '2027-01-05T19:18:41.355715Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {native: kepler maxwell pascal volta turing ampere ada, jit: hopper, broken: blackwell}
    simulated: [8.0 passed on 590.44.01]
    lock: sha256:eda945880697f6867aff9b79507e43b9aee242e4f8a1d2cb364175a3ddc57bb7
    builder: sha256:ee25f5d1039ef632d2e22cad5637b52b0296266c8c9dffe2f61378b69a3d9621
  tf2.11-scratch-stock11.8-cpu:
    run: {target: tf2.11-sm89-scratch, time: '2027-01-05T19:51:37.185386Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler blackwell, native: maxwell pascal volta turing ampere ada, jit: hopper}
    simulated: [8.9 passed on 590.44.01]
    lock: sha256:61441fa78e79c7679e92850df424fadf8c8cb1d78f21be4b7f515a963e856310
    builder: sha256:bc418a2cd4c66da3b675c3cec213b0ce68897ff3064d7e9a19ea398295f61d1c
  tf2.12-scratch-bridged-cpu-jit:
    run: {target: tf2.12-sm120-bridged-jit, time: '2027-01-04T11:50:04.613233Z'}
    result: {audit: passed, verdict: jit, smoke_test: passed}
    families: {broken: kepler, native: maxwell pascal volta turing ampere ada, jit: hopper blackwell}
    simulated: [12.0 passed on 590.44.01]
    lock: sha256:de70ada7bd1a22dd217ee05cced46e6ff01b8d902da21733d74c11d017a031d6
    builder: sha256:0b4f50539061b31a083a194c79b874481e747f4cd12cb1597cac622a11f1a1c8
  tf2.12-scratch-cpu:
    run: {target: tf2.12-sm80-scratch, time: '2027-01-05T19:21:56.880463Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler blackwell, native: maxwell pascal volta turing ampere ada, jit: hopper}
    simulated: [8.0 passed on 590.44.01, 8.9 passed on 590.44.01]
    lock: sha256:0e2accecc38e546bf266b1920dd09490184937d74efc280df9aaee151dc09a86
    builder: sha256:b092e16392708d62df5565573d8c96ffad202fa2c54192770c55d189116c1b71
  tf2.13-scratch-bridged-cpu-jit:
    run: {target: tf2.13-sm120-bridged-jit, time: '2027-01-04T11:53:15.857360Z'}
    result: {audit: passed, verdict: jit, smoke_test: passed}
    families: {broken: kepler, native: maxwell pascal volta turing ampere ada, jit: hopper blackwell}
    simulated: [12.0 passed on 590.44.01]
    lock: sha256:4e32609b3cc29798ee2ef93e536912b428075300bf3aebb11c4e571a5f258aca
    builder: sha256:02884ca032c154ee0843245f65c81cc2462b04d99a0a254568bb94272cd5886d
  tf2.13-scratch-cpu:
    run: {target: tf2.13-sm80-scratch, time: '2027-01-05T19:24:21.848890Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler blackwell, native: maxwell pascal volta turing ampere ada, jit: hopper}
    simulated: [8.0 passed on 590.44.01, 8.9 passed on 590.44.01]
    lock: sha256:3b6dfacbbdca0adde926297bac23c99243e74a47efd95baae78693b797177a35
    builder: sha256:07c1c8b5b8e1fcd4ba121961ede60a967f072359bc07e302cf92d286e254d08b
  tf2.14-scratch-bridged-cpu-jit:
    run: {target: tf2.14-sm120-bridged-jit, time: '2027-01-04T11:55:19.037497Z'}
    result: {audit: passed, verdict: jit, smoke_test: passed}
    families: {broken: kepler, native: maxwell pascal volta turing ampere ada, jit: hopper blackwell}
    simulated: [12.0 passed on 590.44.01]
    lock: sha256:51d33b4610049db8a768397ef03e06cf87fad7b4b2dc22cffc0816d34e6db62f
    builder: sha256:01f78770431946626bed228d2aa116f0f1915cf25cba6c84636b6c59653ff903
  tf2.14-scratch-cpu:
    run: {target: tf2.14-sm80-scratch, time: '2027-01-05T19:28:17.082796Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler blackwell, native: maxwell pascal volta turing ampere ada, jit: hopper}
    simulated: [8.0 passed on 590.44.01, 8.9 passed on 590.44.01]
    lock: sha256:e83168d422f2116059bb3a8d4fb642b71531c9f2d4e85054671abd418783f250
    builder: sha256:637ffffe536ca84fe20c8bd4f777c4ccb12c62d8584d4233dd44fa6b8811dc98
  tf2.15-scratch-bridged120-cpu:
    run: {target: tf2.15-sm120-bridged, time: '2027-01-04T12:15:49.259310Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell pascal volta turing, jit: ampere ada hopper blackwell}
    simulated: [12.0 passed on 590.44.01]
    lock: sha256:3e726e4fae4300268039a207e48809ef415967d79b7466428597f31000ba85c2
    builder: sha256:5d41fe431394e2333fde98cf5bb7cea2caeda64d2fe6b17baaf34c8302e21221
  tf2.15-scratch-cpu:
    run: {target: tf2.15-sm80-scratch, time: '2027-01-05T19:32:51.514866Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler blackwell, native: maxwell pascal volta turing ampere ada, jit: hopper}
    simulated: [8.0 passed on 590.44.01, 8.9 passed on 590.44.01]
    lock: sha256:e578ef0338174b68983b94c85ec15b33472d27dae974e4dd3dcbbffb7cf61e39
    builder: sha256:361a72ad6d5761e7c2b72adf10e859d4241b7cddeff79d55791527aed039d02b
  tf2.16-scratch-bridged100.120jit-cpu-jit:
    run: {target: tf2.16-sm120-bridged-jit, time: '2027-01-04T12:05:05.448407Z'}
    result: {audit: passed, verdict: jit, smoke_test: passed}
    families: {broken: kepler maxwell pascal volta turing ampere ada hopper, jit: blackwell}
    simulated: [12.0 passed on 590.44.01]
    lock: sha256:14d5f06f9eec09b8123d9ddb825b93318d2565e701ee15e888fe8579d51a8e3e
    builder: sha256:51ce4ebb275c9a840cb21f594b9b408cad9dcad012f0fd6f492f5b0946b9f399
  tf2.16-scratch-cpu:
    run: {target: tf2.16-sm80-scratch, time: '2027-01-05T19:22:19.708394Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler blackwell, native: maxwell pascal volta turing ampere ada hopper}
    simulated: [8.0 passed on 590.44.01, 8.9 passed on 590.44.01, 9.0 passed on 590.44.01]
    lock: sha256:37c9b1a8c70404bda62a2b6508086acab55ff35b4952b454d0fc074cf358210e
    builder: sha256:6741891d0b87b1f4502d74d4c661745f0d4dd9851038e1e85bd14552da9ca856
  tf2.17-scratch-bridged100.120jit-cpu-jit:
    run: {target: tf2.17-sm120-bridged-jit, time: '2027-01-04T12:08:13.854362Z'}
    result: {audit: passed, verdict: jit, smoke_test: passed}
    families: {broken: kepler maxwell pascal volta turing ampere ada hopper, jit: blackwell}
    simulated: [12.0 passed on 590.44.01]
    lock: sha256:6da3f4a06a5a54a6d3b4cbfa09c93d0339b58624d4ac469c014fc4e120ce916a
    builder: sha256:63a99a3642daaaaa6b1c31fb12d8cdad2846491819642aa93da1c66cc524ded2
  tf2.17-scratch-cpu:
    run: {target: tf2.17-sm80-scratch, time: '2027-01-05T19:26:43.134267Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell blackwell, native: pascal volta turing ampere ada hopper}
    simulated: [8.0 passed on 590.44.01, 8.9 passed on 590.44.01, 9.0 passed on 590.44.01]
    lock: sha256:2e7c91472557d559aad43ec65b0c047dc47677ef1710594ffd2a801fb6731f00
    builder: sha256:042426c62a8adb3d57fa4a1e918467c6eeb45943e7e63d212c643eaeab848b25
  tf2.18-scratch-cpu:
    run: {target: tf2.18-sm80-scratch, time: '2027-01-05T19:32:18.273789Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell blackwell, native: pascal volta turing ampere ada hopper}
    simulated: [8.0 passed on 590.44.01, 8.9 passed on 590.44.01, 9.0 passed on 590.44.01]
    lock: sha256:6566857d7d84dd2c0b496c2c7f8118ecd6f3d70e352e192c32f7a64a6776b817
    builder: sha256:3ce82e7a41dfa5975868a377d0063bc7f8be066c9172689068241d1fb7e8f30c
  tf2.18-scratch-recompiled120-cpu:
    run: {target: tf2.18-sm120, time: '2027-01-04T12:23:30.193394Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell pascal volta turing ampere ada, jit: hopper blackwell}
    simulated: [12.0 passed on 590.44.01]
    lock: sha256:8c996442a8bf686e34e0bdb055f3bb0a72588d34e8d4adb59c8032a3d23c3f26
    builder: sha256:257797f27b124991e8649b9e5c34ece40c3fa7d265c5e3005f81f0a0969cde30
  tf2.19-scratch-cpu:
    run: {target: tf2.19-sm80-scratch, time: '2027-01-05T19:36:47.303715Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell blackwell, native: pascal volta turing ampere ada hopper}
    simulated: [8.0 passed on 590.44.01, 8.9 passed on 590.44.01, 9.0 passed on 590.44.01]
    lock: sha256:335c096e7d27d0aea483a3b876221d615fd3758e9adf4eb803d016c1aa2c5575
    builder: sha256:9041d3d5ae09865a29499933c959e8e6228f248118c3b77b21116a10eb25bf3d
  tf2.20-scratch-cpu:
    run: {target: tf2.20-sm80-scratch, time: '2027-01-05T19:39:55.903642Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell blackwell, native: pascal volta turing ampere ada hopper}
    simulated: [8.0 passed on 590.44.01, 8.9 passed on 590.44.01, 9.0 passed on 590.44.01]
    lock: sha256:25a9b7cd09a68e8b03b147c3fe0a69605e34ead8460751fafac7bede80852eda
    builder: sha256:c2da80c5af78948cd8eaa3e9289131bece5f3d4d78ea8c82afed6b0fac2fae7c
  tf2.21-scratch-cpu:
    run: {target: tf2.21-sm80-scratch, time: '2027-01-05T19:45:24.083737Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell pascal volta, native: turing ampere ada hopper, jit: blackwell}
    simulated: [8.0 passed on 590.44.01, 8.9 passed on 590.44.01, 9.0 passed on 590.44.01]
    lock: sha256:3855b240c1a5f4fd96f2725131087bfe05b7ce74d6428897fc4f045243e34c4d
    builder: sha256:6fd5e084071c55b6003ec9b6bbad423d7df387562a2dd2022aed789ed781a842
  tf2.22-scratch-cpu:
    run: {target: tf2.22-sm80-scratch, time: '2027-01-05T19:51:35.811036Z'}
    result: {audit: passed, verdict: native, smoke_test: passed}
    families: {broken: kepler maxwell blackwell, native: pascal volta turing ampere ada hopper}
    simulated: [8.0 passed on 590.44.01, 8.9 passed on 590.44.01, 9.0 passed on 590.44.01]
    lock: sha256:f34b33e1e84e203335caa73c59bb8053b0d3c64a2b6be40a2d4b362a0175a622
    builder: sha256:0617508e1705d703c10a2dfde31871e155cd1fb5ebe30bf3579a480dbf5882ab
