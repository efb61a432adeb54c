<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="0" skipped="2" tests="42" time="124.627" timestamp="2027-01-01T00:17:11.495181+00:00">
<testcase classname="tests.integration.test_devices" name="test_every_method[real-gce]" time="6.511" />
<testcase classname="tests.integration.test_devices" name="test_every_method[real-dividemix]" time="6.813" />
<testcase classname="tests.integration.test_devices" name="test_every_method[real-coteaching]" time="7.184" />
<testcase classname="tests.integration.test_devices" name="test_every_method[real-lrt]" time="3.566" />
<testcase classname="tests.integration.test_devices" name="test_every_method[real-elr]" time="2.656" />
<testcase classname="tests.integration.test_devices" name="test_every_method[real-coteaching_plus]" time="3.900" />
<testcase classname="tests.integration.test_devices" name="test_every_method[real-forward]" time="2.289" />
<testcase classname="tests.integration.test_devices" name="test_every_method[real-mixup]" time="1.998" />
<testcase classname="tests.integration.test_devices" name="test_every_method[real-disc]" time="6.352" />
<testcase classname="tests.integration.test_devices" name="test_every_method[real-plc]" time="2.744" />
<testcase classname="tests.integration.test_devices" name="test_every_method[real-sl]" time="2.536" />
<testcase classname="tests.integration.test_devices" name="test_every_method[real-plc_plus]" time="2.832" />
<testcase classname="tests.integration.test_devices" name="test_every_method[real-sop]" time="2.242" />
<testcase classname="tests.integration.test_devices" name="test_every_method[real-standard]" time="3.112" />
<testcase classname="tests.integration.test_devices" name="test_every_method[real-plc_plus_plus]" time="7.444" />
<testcase classname="tests.integration.test_devices" name="test_options[real-method.predictions=separate method.window_top_k=3 optim=adamw augment=randaugment]" time="4.322" />
<testcase classname="tests.integration.test_devices" name="test_options[real-noise=pmd noise.reference.epochs=2 noise.rate=0.6 noise.seed=7]" time="4.099" />
<testcase classname="tests.integration.test_devices" name="test_options[real-method=plc_plus method.soft_weight=3 optim=muon augment=weak_strong]" time="6.777" />
<testcase classname="tests.integration.test_devices" name="test_a_run_resumes[real-plc]" time="3.138" />
<testcase classname="tests.integration.test_devices" name="test_every_method[real-promix]" time="8.899" />
<testcase classname="tests.integration.test_devices" name="test_a_run_resumes[real-plc_plus]" time="5.189" />
<testcase classname="tests.integration.test_devices" name="test_options[real-method=lrt method.retroactive_target=label recipe.safe=true augment=crop_flip]" time="3.869" />
<testcase classname="tests.integration.test_devices" name="test_a_run_resumes[real-lrt]" time="3.300" />
<testcase classname="tests.integration.test_devices" name="test_a_user_s_module_corrects_the_same_labels[real]" time="1.627" />
<testcase classname="tests.integration.test_devices" name="test_neighbours[real-100]" time="0.300" />
<testcase classname="tests.integration.test_devices" name="test_the_cleaner_on_text[real]" time="1.916" />
<testcase classname="tests.integration.test_devices" name="test_neighbours[real-8000]" time="0.050" />
<testcase classname="tests.integration.test_devices" name="test_vgg_pools_the_animal_images[real]" time="0.038" />
<testcase classname="tests.integration.test_ddp" name="test_nccl_gives_the_same_labels[1]" time="14.299" />
<testcase classname="tests.integration.test_devices" name="test_the_cleaner_on_images[real]" time="1.149" />
<testcase classname="tests.integration.test_ddp" name="test_a_job_on_cuda_corrects_labels[speed.compile=false-plc]" time="16.970" />
<testcase classname="tests.integration.test_devices" name="test_streamed_images_train_and_are_predicted_as_on_the_cpu[real]" time="9.034" />
<testcase classname="tests.integration.test_ddp" name="test_a_job_on_cuda_corrects_labels[speed.compile=false-lrt]" time="16.277" />
<testcase classname="tests.integration.test_ddp" name="test_a_job_on_cuda_corrects_labels[speed.compile=false-plc_plus]" time="11.384" />
<testcase classname="tests.integration.test_ddp" name="test_nccl_gives_the_same_labels[2]" time="0.002"><skipped type="pytest.skip" message="needs 2 CUDA devices">tests/integration/test_ddp.py:64: needs 2 CUDA devices</skipped></testcase>
<testcase classname="tests.integration.test_ddp" name="test_a_job_on_cuda_corrects_labels[speed.compile=true-lrt]" time="40.371" />
<testcase classname="tests.integration.test_ddp" name="test_a_job_on_cuda_corrects_labels[speed.compile=true-plc]" time="34.306" />
<testcase classname="tests.integration.test_ddp" name="test_a_job_on_cuda_corrects_labels[speed.compile=true-plc_plus]" time="30.801" />
<testcase classname="tests.integration.test_ddp" name="test_a_job_on_cuda_corrects_labels[trainer=ddp-lrt]" time="12.029" />
<testcase classname="tests.integration.test_ddp" name="test_a_job_on_cuda_corrects_labels[trainer=ddp-plc]" time="12.029" />
<testcase classname="tests.integration.test_ddp" name="test_a_job_on_cuda_corrects_labels[trainer=ddp-plc_plus]" time="11.656" />
<testcase classname="tests.integration.test_ranks" name="test_batch_norm_learns_the_same_weights_on_two_ranks[cuda]" time="0.001"><skipped type="pytest.skip" message="needs 2 CUDA devices">tests/integration/test_ranks.py:69: needs 2 CUDA devices</skipped></testcase></testsuite></testsuites>