// Generated from kernels.cu by scripts/check-cuda --update.
R"ptx(
.version 5.0
.target sm_50
.address_size 64
.visible .entry fill(
	.param .align 8 .b8 fill_param_0[24]
)
.maxntid 512, 1, 1
{
	.reg .pred 	%p<3>;
	.reg .b32 	%r<11>;
	.reg .b64 	%rd<43>;
	mov.u32 	%r1, %ctaid.x;
	mov.u32 	%r2, %ntid.x;
	mov.u32 	%r3, %tid.x;
	mad.lo.s32 	%r4, %r1, %r2, %r3;
	cvt.u64.u32 	%rd2, %r4;
	ld.param.u64 	%rd3, [fill_param_0+8];
	setp.le.u64 	%p1, %rd3, %rd2;
	@%p1 bra 	$L__BB0_3;
	mov.b64 	%rd16, fill_param_0;
	mov.u64 	%rd1, %rd16;
	ld.param.u64 	%rd17, [%rd1+16];
	shr.u64 	%rd18, %rd17, 31;
	xor.b64  	%rd19, %rd18, %rd17;
	mul.lo.s64 	%rd20, %rd19, -2960836687051489901;
	shr.u64 	%rd21, %rd20, 29;
	xor.b64  	%rd22, %rd21, %rd20;
	ld.param.u64 	%rd23, [%rd1];
	mov.u32 	%r5, %nctaid.x;
	mul.lo.s32 	%r6, %r5, %r2;
	cvt.u64.u32 	%rd4, %r6;
	shl.b64 	%rd24, %rd2, 4;
	add.s64 	%rd42, %rd23, %rd24;
	mul.wide.u32 	%rd25, %r2, %r5;
	shl.b64 	%rd6, %rd25, 4;
	mul.wide.u32 	%rd26, %r1, %r2;
	cvt.u64.u32 	%rd27, %r3;
	add.s64 	%rd41, %rd26, %rd27;
	mul.lo.s64 	%rd28, %rd2, 7046029254386353131;
	sub.s64 	%rd40, %rd22, %rd28;
	mul.lo.s64 	%rd9, %rd25, 7046029254386353131;
$L__BB0_2:
	shr.u64 	%rd29, %rd40, 31;
	xor.b64  	%rd30, %rd29, %rd40;
	mul.lo.s64 	%rd31, %rd30, -2960836687051489901;
	shr.u64 	%rd32, %rd31, 29;
	xor.b64  	%rd33, %rd32, %rd31;
	not.b64 	%rd34, %rd33;
	shr.u64 	%rd35, %rd34, 31;
	xor.b64  	%rd36, %rd35, %rd34;
	mul.lo.s64 	%rd37, %rd36, -2960836687051489901;
	shr.u64 	%rd38, %rd37, 29;
	xor.b64  	%rd39, %rd38, %rd37;
	{ .reg .b32 tmp; mov.b64 {tmp, %r7}, %rd33; }
	cvt.u32.u64 	%r8, %rd33;
	cvt.u32.u64 	%r9, %rd39;
	{ .reg .b32 tmp; mov.b64 {tmp, %r10}, %rd39; }
	st.global.v4.u32 	[%rd42], {%r8, %r7, %r9, %r10};
	add.s64 	%rd42, %rd42, %rd6;
	add.s64 	%rd41, %rd41, %rd4;
	sub.s64 	%rd40, %rd40, %rd9;
	setp.lt.u64 	%p2, %rd41, %rd3;
	@%p2 bra 	$L__BB0_2;
$L__BB0_3:
	ret;
}
.visible .entry copy(
	.param .align 8 .b8 copy_param_0[24]
)
.maxntid 512, 1, 1
{
	.reg .pred 	%p<5>;
	.reg .b32 	%r<59>;
	.reg .b64 	%rd<169>;
	ld.param.u64 	%rd7, [copy_param_0+8];
	ld.param.u64 	%rd6, [copy_param_0];
	mov.u32 	%r1, %nctaid.x;
	mov.u32 	%r2, %ntid.x;
	mul.lo.s32 	%r5, %r1, %r2;
	cvt.u64.u32 	%rd3, %r5;
	mov.u32 	%r3, %ctaid.x;
	mov.u32 	%r4, %tid.x;
	mad.lo.s32 	%r6, %r3, %r2, %r4;
	cvt.u64.u32 	%rd168, %r6;
	mul.wide.u32 	%rd95, %r5, 11;
	ld.param.u64 	%rd5, [copy_param_0+16];
	add.s64 	%rd96, %rd95, %rd168;
	setp.ge.u64 	%p1, %rd96, %rd5;
	mul.wide.u32 	%rd140, %r2, %r1;
	@%p1 bra 	$L__BB1_4;
	mul.lo.s64 	%rd8, %rd3, 12;
	shl.b64 	%rd9, %rd168, 4;
	cvt.u64.u32 	%rd10, %r2;
	mul.lo.s64 	%rd11, %rd140, 192;
	shl.b64 	%rd98, %rd140, 5;
	add.s64 	%rd165, %rd7, %rd98;
	mul.lo.s64 	%rd99, %rd140, 48;
	add.s64 	%rd164, %rd7, %rd99;
	shl.b64 	%rd100, %rd140, 6;
	add.s64 	%rd163, %rd7, %rd100;
	mul.lo.s64 	%rd101, %rd140, 80;
	add.s64 	%rd162, %rd7, %rd101;
	mul.lo.s64 	%rd102, %rd140, 96;
	add.s64 	%rd161, %rd7, %rd102;
	mul.lo.s64 	%rd103, %rd140, 112;
	add.s64 	%rd160, %rd7, %rd103;
	shl.b64 	%rd104, %rd140, 7;
	add.s64 	%rd159, %rd7, %rd104;
	mul.lo.s64 	%rd105, %rd140, 144;
	add.s64 	%rd158, %rd7, %rd105;
	mul.lo.s64 	%rd106, %rd140, 160;
	add.s64 	%rd157, %rd7, %rd106;
	mul.lo.s64 	%rd107, %rd140, 176;
	add.s64 	%rd156, %rd7, %rd107;
	shl.b64 	%rd108, %rd140, 4;
	add.s64 	%rd155, %rd7, %rd108;
	add.s64 	%rd153, %rd6, %rd98;
	add.s64 	%rd152, %rd6, %rd99;
	add.s64 	%rd151, %rd6, %rd100;
	add.s64 	%rd150, %rd6, %rd101;
	add.s64 	%rd149, %rd6, %rd102;
	add.s64 	%rd148, %rd6, %rd103;
	add.s64 	%rd147, %rd6, %rd104;
	add.s64 	%rd146, %rd6, %rd105;
	add.s64 	%rd145, %rd6, %rd106;
	add.s64 	%rd144, %rd6, %rd107;
	add.s64 	%rd143, %rd6, %rd108;
	cvt.u64.u32 	%rd142, %r4;
	mul.wide.u32 	%rd109, %r1, 11;
	cvt.u64.u32 	%rd35, %r3;
	add.s64 	%rd110, %rd109, %rd35;
	mul.lo.s64 	%rd36, %rd110, %rd10;
	mov.u64 	%rd154, %rd6;
	mov.u64 	%rd166, %rd7;
$L__BB1_2:
	add.s64 	%rd111, %rd166, %rd9;
	ld.global.v4.u32 	{%r7, %r8, %r9, %r10}, [%rd111];
	add.s64 	%rd112, %rd155, %rd9;
	ld.global.v4.u32 	{%r11, %r12, %r13, %r14}, [%rd112];
	add.s64 	%rd113, %rd165, %rd9;
	ld.global.v4.u32 	{%r15, %r16, %r17, %r18}, [%rd113];
	add.s64 	%rd114, %rd164, %rd9;
	ld.global.v4.u32 	{%r19, %r20, %r21, %r22}, [%rd114];
	add.s64 	%rd115, %rd163, %rd9;
	ld.global.v4.u32 	{%r23, %r24, %r25, %r26}, [%rd115];
	add.s64 	%rd116, %rd162, %rd9;
	ld.global.v4.u32 	{%r27, %r28, %r29, %r30}, [%rd116];
	add.s64 	%rd117, %rd161, %rd9;
	ld.global.v4.u32 	{%r31, %r32, %r33, %r34}, [%rd117];
	add.s64 	%rd118, %rd160, %rd9;
	ld.global.v4.u32 	{%r35, %r36, %r37, %r38}, [%rd118];
	add.s64 	%rd119, %rd159, %rd9;
	ld.global.v4.u32 	{%r39, %r40, %r41, %r42}, [%rd119];
	add.s64 	%rd120, %rd158, %rd9;
	ld.global.v4.u32 	{%r43, %r44, %r45, %r46}, [%rd120];
	add.s64 	%rd121, %rd157, %rd9;
	ld.global.v4.u32 	{%r47, %r48, %r49, %r50}, [%rd121];
	add.s64 	%rd122, %rd156, %rd9;
	ld.global.v4.u32 	{%r51, %r52, %r53, %r54}, [%rd122];
	add.s64 	%rd123, %rd154, %rd9;
	st.global.v4.u32 	[%rd123], {%r7, %r8, %r9, %r10};
	add.s64 	%rd124, %rd143, %rd9;
	st.global.v4.u32 	[%rd124], {%r11, %r12, %r13, %r14};
	add.s64 	%rd125, %rd153, %rd9;
	st.global.v4.u32 	[%rd125], {%r15, %r16, %r17, %r18};
	add.s64 	%rd126, %rd152, %rd9;
	st.global.v4.u32 	[%rd126], {%r19, %r20, %r21, %r22};
	add.s64 	%rd127, %rd151, %rd9;
	st.global.v4.u32 	[%rd127], {%r23, %r24, %r25, %r26};
	add.s64 	%rd128, %rd150, %rd9;
	st.global.v4.u32 	[%rd128], {%r27, %r28, %r29, %r30};
	add.s64 	%rd129, %rd149, %rd9;
	st.global.v4.u32 	[%rd129], {%r31, %r32, %r33, %r34};
	add.s64 	%rd130, %rd148, %rd9;
	st.global.v4.u32 	[%rd130], {%r35, %r36, %r37, %r38};
	add.s64 	%rd131, %rd147, %rd9;
	st.global.v4.u32 	[%rd131], {%r39, %r40, %r41, %r42};
	add.s64 	%rd132, %rd146, %rd9;
	st.global.v4.u32 	[%rd132], {%r43, %r44, %r45, %r46};
	add.s64 	%rd133, %rd145, %rd9;
	st.global.v4.u32 	[%rd133], {%r47, %r48, %r49, %r50};
	add.s64 	%rd134, %rd144, %rd9;
	st.global.v4.u32 	[%rd134], {%r51, %r52, %r53, %r54};
	add.s64 	%rd166, %rd166, %rd11;
	add.s64 	%rd165, %rd165, %rd11;
	add.s64 	%rd164, %rd164, %rd11;
	add.s64 	%rd163, %rd163, %rd11;
	add.s64 	%rd162, %rd162, %rd11;
	add.s64 	%rd161, %rd161, %rd11;
	add.s64 	%rd160, %rd160, %rd11;
	add.s64 	%rd159, %rd159, %rd11;
	add.s64 	%rd158, %rd158, %rd11;
	add.s64 	%rd157, %rd157, %rd11;
	add.s64 	%rd156, %rd156, %rd11;
	add.s64 	%rd155, %rd155, %rd11;
	add.s64 	%rd154, %rd154, %rd11;
	add.s64 	%rd153, %rd153, %rd11;
	add.s64 	%rd152, %rd152, %rd11;
	add.s64 	%rd151, %rd151, %rd11;
	add.s64 	%rd150, %rd150, %rd11;
	add.s64 	%rd149, %rd149, %rd11;
	add.s64 	%rd148, %rd148, %rd11;
	add.s64 	%rd147, %rd147, %rd11;
	add.s64 	%rd146, %rd146, %rd11;
	add.s64 	%rd145, %rd145, %rd11;
	add.s64 	%rd144, %rd144, %rd11;
	add.s64 	%rd143, %rd143, %rd11;
	add.s64 	%rd142, %rd142, %rd8;
	add.s64 	%rd135, %rd36, %rd142;
	setp.lt.u64 	%p2, %rd135, %rd5;
	@%p2 bra 	$L__BB1_2;
	mul.lo.s64 	%rd136, %rd35, %rd10;
	add.s64 	%rd168, %rd136, %rd142;
$L__BB1_4:
	setp.ge.u64 	%p3, %rd168, %rd5;
	@%p3 bra 	$L__BB1_7;
	shl.b64 	%rd167, %rd168, 4;
	shl.b64 	%rd40, %rd140, 4;
$L__BB1_6:
	add.s64 	%rd138, %rd7, %rd167;
	ld.global.v4.u32 	{%r55, %r56, %r57, %r58}, [%rd138];
	add.s64 	%rd139, %rd6, %rd167;
	st.global.v4.u32 	[%rd139], {%r55, %r56, %r57, %r58};
	add.s64 	%rd168, %rd168, %rd3;
	add.s64 	%rd167, %rd167, %rd40;
	setp.lt.u64 	%p4, %rd168, %rd5;
	@%p4 bra 	$L__BB1_6;
$L__BB1_7:
	ret;
}
.visible .entry check(
	.param .align 8 .b8 check_param_0[48]
)
.maxntid 512, 1, 1
{
	.reg .pred 	%p<24>;
	.reg .b32 	%r<102>;
	.reg .b64 	%rd<81>;
	mov.b64 	%rd19, check_param_0;
	mov.u64 	%rd1, %rd19;
	mov.u32 	%r48, %ctaid.x;
	mov.u32 	%r1, %ntid.x;
	mov.u32 	%r49, %tid.x;
	mad.lo.s32 	%r50, %r48, %r1, %r49;
	cvt.u64.u32 	%rd2, %r50;
	ld.param.u64 	%rd3, [check_param_0+8];
	setp.le.u64 	%p1, %rd3, %rd2;
	mov.b32 	%r100, -1;
	mov.b32 	%r97, 0;
	mov.u32 	%r98, %r97;
	mov.u32 	%r99, %r97;
	mov.u32 	%r101, %r97;
	@%p1 bra 	$L__BB2_8;
	ld.param.u64 	%rd4, [%rd1];
	ld.param.u64 	%rd20, [%rd1+16];
	ld.param.u64 	%rd5, [%rd1+24];
	shr.u64 	%rd21, %rd20, 31;
	xor.b64  	%rd22, %rd21, %rd20;
	mul.lo.s64 	%rd23, %rd22, -2960836687051489901;
	shr.u64 	%rd24, %rd23, 29;
	xor.b64  	%rd6, %rd24, %rd23;
	ld.param.u64 	%rd25, [%rd1+32];
	shr.u64 	%rd26, %rd25, 31;
	xor.b64  	%rd27, %rd26, %rd25;
	mul.lo.s64 	%rd28, %rd27, -2960836687051489901;
	shr.u64 	%rd29, %rd28, 29;
	xor.b64  	%rd7, %rd29, %rd28;
	mov.u32 	%r53, %nctaid.x;
	mul.lo.s32 	%r54, %r53, %r1;
	cvt.u64.u32 	%rd8, %r54;
	add.s64 	%rd9, %rd20, 1;
	add.s64 	%rd10, %rd5, -1;
	mov.b32 	%r100, -1;
	mov.b32 	%r101, 0;
	setp.lt.u64 	%p2, %rd5, 2;
	mov.u64 	%rd78, %rd2;
	mov.u32 	%r99, %r101;
	mov.u32 	%r98, %r101;
	mov.u32 	%r97, %r101;
	bra.uni 	$L__BB2_2;
$L__BB2_7:
	add.s64 	%rd78, %rd78, %rd8;
	setp.lt.u64 	%p21, %rd78, %rd3;
	@%p21 bra 	$L__BB2_2;
	bra.uni 	$L__BB2_8;
$L__BB2_2:
	mul.lo.s64 	%rd13, %rd78, -7046029254386353131;
	add.s64 	%rd32, %rd6, %rd13;
	shr.u64 	%rd33, %rd32, 31;
	xor.b64  	%rd34, %rd33, %rd32;
	mul.lo.s64 	%rd35, %rd34, -2960836687051489901;
	shr.u64 	%rd36, %rd35, 29;
	xor.b64  	%rd37, %rd36, %rd35;
	not.b64 	%rd38, %rd37;
	shr.u64 	%rd39, %rd38, 31;
	xor.b64  	%rd40, %rd39, %rd38;
	mul.lo.s64 	%rd41, %rd40, -2960836687051489901;
	shr.u64 	%rd42, %rd41, 29;
	xor.b64  	%rd43, %rd42, %rd41;
	{ .reg .b32 tmp; mov.b64 {tmp, %r94}, %rd37; }
	cvt.u32.u64 	%r93, %rd37;
	cvt.u32.u64 	%r95, %rd43;
	{ .reg .b32 tmp; mov.b64 {tmp, %r96}, %rd43; }
	@%p2 bra 	$L__BB2_5;
	mov.u64 	%rd79, %rd10;
	mov.u64 	%rd80, %rd9;
$L__BB2_4:
	shr.u64 	%rd44, %rd80, 31;
	xor.b64  	%rd45, %rd44, %rd80;
	mul.lo.s64 	%rd46, %rd45, -2960836687051489901;
	shr.u64 	%rd47, %rd46, 29;
	xor.b64  	%rd48, %rd47, %rd46;
	add.s64 	%rd49, %rd48, %rd13;
	shr.u64 	%rd50, %rd49, 31;
	xor.b64  	%rd51, %rd50, %rd49;
	mul.lo.s64 	%rd52, %rd51, -2960836687051489901;
	shr.u64 	%rd53, %rd52, 29;
	xor.b64  	%rd54, %rd53, %rd52;
	not.b64 	%rd55, %rd54;
	shr.u64 	%rd56, %rd55, 31;
	xor.b64  	%rd57, %rd56, %rd55;
	mul.lo.s64 	%rd58, %rd57, -2960836687051489901;
	shr.u64 	%rd59, %rd58, 29;
	xor.b64  	%rd60, %rd59, %rd58;
	cvt.u32.u64 	%r55, %rd54;
	{ .reg .b32 tmp; mov.b64 {tmp, %r56}, %rd54; }
	cvt.u32.u64 	%r57, %rd60;
	{ .reg .b32 tmp; mov.b64 {tmp, %r58}, %rd60; }
	add.s32 	%r96, %r58, %r96;
	add.s32 	%r95, %r57, %r95;
	add.s32 	%r94, %r56, %r94;
	add.s32 	%r93, %r55, %r93;
	add.s64 	%rd80, %rd80, 1;
	add.s64 	%rd79, %rd79, -1;
	setp.ne.s64 	%p3, %rd79, 0;
	@%p3 bra 	$L__BB2_4;
$L__BB2_5:
	shl.b64 	%rd30, %rd78, 4;
	add.s64 	%rd31, %rd4, %rd30;
	ld.global.v4.u32 	{%r12, %r13, %r14, %r15}, [%rd31];
	setp.eq.s32 	%p4, %r12, %r93;
	setp.eq.s32 	%p5, %r13, %r94;
	and.pred  	%p6, %p4, %p5;
	setp.eq.s32 	%p7, %r14, %r95;
	and.pred  	%p8, %p7, %p6;
	setp.eq.s32 	%p9, %r15, %r96;
	and.pred  	%p10, %p9, %p8;
	@%p10 bra 	$L__BB2_7;
	add.s32 	%r36, %r99, 1;
	setp.eq.s32 	%p11, %r99, 0;
	cvt.u32.u64 	%r59, %rd78;
	selp.b32 	%r100, %r59, %r100, %p11;
	add.s64 	%rd61, %rd7, %rd13;
	shr.u64 	%rd62, %rd61, 31;
	xor.b64  	%rd63, %rd62, %rd61;
	mul.lo.s64 	%rd64, %rd63, -2960836687051489901;
	shr.u64 	%rd65, %rd64, 29;
	xor.b64  	%rd66, %rd65, %rd64;
	not.b64 	%rd67, %rd66;
	shr.u64 	%rd68, %rd67, 31;
	xor.b64  	%rd69, %rd68, %rd67;
	mul.lo.s64 	%rd70, %rd69, -2960836687051489901;
	shr.u64 	%rd71, %rd70, 29;
	xor.b64  	%rd72, %rd71, %rd70;
	cvt.u32.u64 	%r60, %rd72;
	{ .reg .b32 tmp; mov.b64 {tmp, %r61}, %rd72; }
	cvt.u32.u64 	%r62, %rd66;
	{ .reg .b32 tmp; mov.b64 {tmp, %r63}, %rd66; }
	setp.eq.s32 	%p12, %r12, %r62;
	setp.eq.s32 	%p13, %r13, %r63;
	and.pred  	%p14, %p12, %p13;
	setp.eq.s32 	%p15, %r14, %r60;
	and.pred  	%p16, %p14, %p15;
	setp.eq.s32 	%p17, %r15, %r61;
	and.pred  	%p18, %p17, %p16;
	selp.u32 	%r64, 1, 0, %p18;
	add.s32 	%r97, %r97, %r64;
	or.b32  	%r65, %r12, %r13;
	or.b32  	%r66, %r65, %r14;
	or.b32  	%r67, %r66, %r15;
	setp.eq.s32 	%p19, %r67, 0;
	selp.u32 	%r68, 1, 0, %p19;
	add.s32 	%r98, %r98, %r68;
	and.b32  	%r69, %r12, %r13;
	and.b32  	%r70, %r69, %r14;
	and.b32  	%r71, %r70, %r15;
	setp.eq.s32 	%p20, %r71, -1;
	selp.u32 	%r72, 1, 0, %p20;
	add.s32 	%r101, %r101, %r72;
	mov.u32 	%r99, %r36;
	bra.uni 	$L__BB2_7;
$L__BB2_8:
	ld.param.u64 	%rd11, [%rd1+40];
	setp.eq.s32 	%p22, %r99, 0;
	@%p22 bra 	$L__BB2_10;
	atom.global.add.u32 	%r73, [%rd11], %r99;
	add.s64 	%rd73, %rd11, 4;
	atom.global.add.u32 	%r74, [%rd73], %r97;
	add.s64 	%rd74, %rd11, 8;
	atom.global.add.u32 	%r75, [%rd74], %r98;
	add.s64 	%rd75, %rd11, 12;
	atom.global.add.u32 	%r76, [%rd75], %r101;
	add.s64 	%rd76, %rd11, 16;
	atom.global.min.u32 	%r77, [%rd76], %r100;
$L__BB2_10:
	cvt.u32.u64 	%r78, %rd2;
	setp.ne.s32 	%p23, %r78, 0;
	@%p23 bra 	$L__BB2_12;
	ld.param.u64 	%rd77, [%rd1+16];
	st.global.u32 	[%rd11+20], %rd77;
$L__BB2_12:
	ret;
}
.visible .entry add(
	.param .align 8 .b8 add_param_0[32]
)
.maxntid 512, 1, 1
{
	.reg .pred 	%p<4>;
	.reg .b32 	%r<19>;
	.reg .b64 	%rd<52>;
	mov.u32 	%r2, %ctaid.x;
	mov.u32 	%r1, %ntid.x;
	mov.u32 	%r3, %tid.x;
	mad.lo.s32 	%r4, %r2, %r1, %r3;
	cvt.u64.u32 	%rd50, %r4;
	ld.param.u64 	%rd15, [add_param_0+8];
	ld.param.u64 	%rd49, [add_param_0+24];
	mul.lo.s64 	%rd16, %rd49, %rd15;
	setp.le.u64 	%p1, %rd16, %rd50;
	@%p1 bra 	$L__BB3_6;
	mov.b64 	%rd14, add_param_0;
	mov.u64 	%rd1, %rd14;
	mov.u32 	%r5, %nctaid.x;
	mul.lo.s32 	%r7, %r5, %r1;
	cvt.u64.u32 	%rd4, %r7;
	ld.param.u64 	%rd19, [%rd1+16];
	ld.param.u64 	%rd42, [%rd1];
	ld.param.u64 	%rd47, [%rd1+8];
	bra.uni 	$L__BB3_2;
$L__BB3_4:
	div.u64 	%rd51, %rd50, %rd49;
$L__BB3_5:
	mul.lo.s64 	%rd20, %rd51, %rd49;
	sub.s64 	%rd21, %rd50, %rd20;
	add.s64 	%rd22, %rd21, %rd19;
	shr.u64 	%rd23, %rd22, 31;
	xor.b64  	%rd24, %rd23, %rd22;
	mul.lo.s64 	%rd25, %rd24, -2960836687051489901;
	shr.u64 	%rd26, %rd25, 29;
	xor.b64  	%rd27, %rd26, %rd25;
	mul.lo.s64 	%rd28, %rd51, -7046029254386353131;
	add.s64 	%rd29, %rd27, %rd28;
	shr.u64 	%rd30, %rd29, 31;
	xor.b64  	%rd31, %rd30, %rd29;
	mul.lo.s64 	%rd32, %rd31, -2960836687051489901;
	shr.u64 	%rd33, %rd32, 29;
	xor.b64  	%rd34, %rd33, %rd32;
	not.b64 	%rd35, %rd34;
	shr.u64 	%rd36, %rd35, 31;
	xor.b64  	%rd37, %rd36, %rd35;
	mul.lo.s64 	%rd38, %rd37, -2960836687051489901;
	shr.u64 	%rd39, %rd38, 29;
	xor.b64  	%rd40, %rd39, %rd38;
	cvt.u32.u64 	%r11, %rd40;
	{ .reg .b32 tmp; mov.b64 {tmp, %r12}, %rd40; }
	shl.b64 	%rd41, %rd51, 4;
	add.s64 	%rd43, %rd42, %rd41;
	cvt.u32.u64 	%r13, %rd34;
	atom.global.add.u32 	%r14, [%rd43], %r13;
	add.s64 	%rd44, %rd43, 4;
	{ .reg .b32 tmp; mov.b64 {tmp, %r15}, %rd34; }
	atom.global.add.u32 	%r16, [%rd44], %r15;
	add.s64 	%rd45, %rd43, 8;
	atom.global.add.u32 	%r17, [%rd45], %r11;
	add.s64 	%rd46, %rd43, 12;
	atom.global.add.u32 	%r18, [%rd46], %r12;
	add.s64 	%rd50, %rd50, %rd4;
	ld.param.u64 	%rd49, [%rd1+24];
	mul.lo.s64 	%rd48, %rd49, %rd47;
	setp.lt.u64 	%p3, %rd50, %rd48;
	@%p3 bra 	$L__BB3_2;
	bra.uni 	$L__BB3_6;
$L__BB3_2:
	or.b64  	%rd17, %rd50, %rd49;
	and.b64  	%rd18, %rd17, -4294967296;
	setp.ne.s64 	%p2, %rd18, 0;
	@%p2 bra 	$L__BB3_4;
	cvt.u32.u64 	%r8, %rd49;
	cvt.u32.u64 	%r9, %rd50;
	div.u32 	%r10, %r9, %r8;
	cvt.u64.u32 	%rd51, %r10;
	bra.uni 	$L__BB3_5;
$L__BB3_6:
	ret;
}
.visible .entry hold(
	.param .align 8 .b8 hold_param_0[16]
)
.maxntid 512, 1, 1
{
	.reg .pred 	%p<4>;
	.reg .b32 	%r<8>;
	.reg .b64 	%rd<9>;
	mov.u32 	%r1, %ctaid.x;
	mov.u32 	%r2, %ntid.x;
	mul.lo.s32 	%r3, %r1, %r2;
	mov.u32 	%r4, %tid.x;
	or.b32  	%r5, %r3, %r4;
	setp.ne.s32 	%p1, %r5, 0;
	@%p1 bra 	$L__BB4_5;
	mov.b64 	%rd5, hold_param_0;
	mov.u64 	%rd1, %rd5;
	ld.param.u64 	%rd2, [%rd1];
	ld.param.u64 	%rd3, [%rd1+8];
	mov.u64 %rd6, %globaltimer;
$L__BB4_2:
	ld.volatile.global.u32 	%r6, [%rd2];
	setp.eq.s32 	%p2, %r6, 1;
	@%p2 bra 	$L__BB4_5;
	mov.u64 %rd7, %globaltimer;
	sub.s64 	%rd8, %rd7, %rd6;
	setp.le.u64 	%p3, %rd8, %rd3;
	@%p3 bra 	$L__BB4_2;
	ld.volatile.global.u32 	%r7, [%rd2];
$L__BB4_5:
	ret;
}
.visible .entry send(
	.param .align 8 .b8 send_param_0[32]
)
.maxntid 512, 1, 1
{
	.reg .pred 	%p<7>;
	.reg .b32 	%r<13>;
	.reg .b64 	%rd<43>;
	mov.u32 	%r3, %ctaid.x;
	mov.u32 	%r4, %ntid.x;
	mul.lo.s32 	%r5, %r3, %r4;
	mov.u32 	%r6, %tid.x;
	or.b32  	%r7, %r5, %r6;
	setp.ne.s32 	%p1, %r7, 0;
	@%p1 bra 	$L__BB5_9;
	mov.b64 	%rd12, send_param_0;
	mov.u64 	%rd1, %rd12;
	ld.param.u64 	%rd2, [send_param_0];
	ld.param.u64 	%rd3, [%rd1+8];
	ld.param.u64 	%rd4, [%rd1+24];
	ld.param.u64 	%rd5, [%rd1+16];
	mov.b32 	%r12, 0;
$L__BB5_2:
	add.s32 	%r2, %r12, 1;
	mov.u64 %rd13, %globaltimer;
$L__BB5_3:
	ld.volatile.global.u32 	%r9, [%rd3];
	setp.eq.s32 	%p2, %r9, %r2;
	@%p2 bra 	$L__BB5_6;
	mov.u64 %rd14, %globaltimer;
	sub.s64 	%rd15, %rd14, %rd13;
	setp.le.u64 	%p3, %rd15, %rd4;
	@%p3 bra 	$L__BB5_3;
	ld.volatile.global.u32 	%r10, [%rd3];
	setp.ne.s32 	%p4, %r10, %r2;
	@%p4 bra 	$L__BB5_9;
$L__BB5_6:
	cvt.u64.u32 	%rd17, %r12;
	add.s64 	%rd18, %rd5, %rd17;
	shr.u64 	%rd19, %rd18, 31;
	xor.b64  	%rd20, %rd19, %rd18;
	mul.lo.s64 	%rd21, %rd20, -2960836687051489901;
	shr.u64 	%rd22, %rd21, 29;
	xor.b64  	%rd7, %rd22, %rd21;
	mov.u64 	%rd41, 0;
	mov.u64 	%rd42, %rd7;
$L__BB5_7:
	shr.u64 	%rd23, %rd42, 31;
	xor.b64  	%rd24, %rd23, %rd42;
	mul.lo.s64 	%rd25, %rd24, -2960836687051489901;
	shr.u64 	%rd26, %rd25, 29;
	xor.b64  	%rd27, %rd26, %rd25;
	add.s64 	%rd28, %rd2, %rd41;
	st.volatile.global.u32 	[%rd28], %rd27;
	add.s64 	%rd29, %rd42, -7046029254386353131;
	shr.u64 	%rd30, %rd29, 31;
	xor.b64  	%rd31, %rd30, %rd29;
	mul.lo.s64 	%rd32, %rd31, -2960836687051489901;
	shr.u64 	%rd33, %rd32, 29;
	xor.b64  	%rd34, %rd33, %rd32;
	st.volatile.global.u32 	[%rd28+4], %rd34;
	add.s64 	%rd42, %rd42, 4354685564936845354;
	add.s64 	%rd41, %rd41, 8;
	cvt.u32.u64 	%r11, %rd41;
	setp.eq.s32 	%p5, %r11, 256;
	@%p5 bra 	$L__BB5_8;
	bra.uni 	$L__BB5_7;
$L__BB5_8:
	membar.sys;
	add.s64 	%rd35, %rd7, -8224014511697361600;
	shr.u64 	%rd36, %rd35, 31;
	xor.b64  	%rd37, %rd36, %rd35;
	mul.lo.s64 	%rd38, %rd37, -2960836687051489901;
	shr.u64 	%rd39, %rd38, 29;
	xor.b64  	%rd40, %rd39, %rd38;
	st.volatile.global.u32 	[%rd2+256], %rd40;
	membar.sys;
	setp.lt.u32 	%p6, %r12, 7;
	mov.u32 	%r12, %r2;
	@%p6 bra 	$L__BB5_2;
$L__BB5_9:
	ret;
}
.visible .entry receive(
	.param .align 8 .b8 receive_param_0[40]
)
.maxntid 512, 1, 1
{
	.reg .pred 	%p<8>;
	.reg .b32 	%r<21>;
	.reg .b64 	%rd<38>;
	mov.u32 	%r7, %ctaid.x;
	mov.u32 	%r8, %ntid.x;
	mul.lo.s32 	%r9, %r7, %r8;
	mov.u32 	%r10, %tid.x;
	or.b32  	%r11, %r9, %r10;
	setp.ne.s32 	%p1, %r11, 0;
	@%p1 bra 	$L__BB6_11;
	mov.b64 	%rd13, receive_param_0;
	mov.u64 	%rd1, %rd13;
	ld.param.u64 	%rd2, [%rd1];
	ld.param.u64 	%rd3, [%rd1+8];
	ld.param.u64 	%rd4, [%rd1+32];
	ld.param.u64 	%rd5, [%rd1+16];
	ld.param.u64 	%rd6, [%rd1+24];
	mov.b32 	%r19, 0;
$L__BB6_2:
	add.s32 	%r2, %r19, 1;
	st.volatile.global.u32 	[%rd3], %r2;
	membar.sys;
	cvt.u64.u32 	%rd15, %r19;
	add.s64 	%rd16, %rd5, %rd15;
	shr.u64 	%rd17, %rd16, 31;
	xor.b64  	%rd18, %rd17, %rd16;
	mul.lo.s64 	%rd19, %rd18, -2960836687051489901;
	shr.u64 	%rd20, %rd19, 29;
	xor.b64  	%rd36, %rd20, %rd19;
	add.s64 	%rd21, %rd36, -8224014511697361600;
	shr.u64 	%rd22, %rd21, 31;
	xor.b64  	%rd23, %rd22, %rd21;
	mul.lo.s64 	%rd24, %rd23, -2960836687051489901;
	shr.u64 	%rd25, %rd24, 29;
	xor.b64  	%rd26, %rd25, %rd24;
	cvt.u32.u64 	%r3, %rd26;
	mov.u64 %rd14, %globaltimer;
$L__BB6_3:
	ld.volatile.global.u32 	%r13, [%rd2+256];
	setp.eq.s32 	%p2, %r13, %r3;
	@%p2 bra 	$L__BB6_7;
	mov.u64 %rd27, %globaltimer;
	sub.s64 	%rd28, %rd27, %rd14;
	setp.le.u64 	%p3, %rd28, %rd6;
	@%p3 bra 	$L__BB6_3;
	ld.volatile.global.u32 	%r14, [%rd2+256];
	setp.eq.s32 	%p4, %r14, %r3;
	@%p4 bra 	$L__BB6_7;
	bra.uni 	$L__BB6_6;
$L__BB6_7:
	membar.sys;
	ld.global.u32 	%r20, [%rd4];
	mov.u64 	%rd37, 0;
$L__BB6_8:
	add.s64 	%rd30, %rd2, %rd37;
	ld.volatile.global.u32 	%r15, [%rd30];
	shr.u64 	%rd31, %rd36, 31;
	xor.b64  	%rd32, %rd31, %rd36;
	mul.lo.s64 	%rd33, %rd32, -2960836687051489901;
	shr.u64 	%rd34, %rd33, 29;
	xor.b64  	%rd35, %rd34, %rd33;
	cvt.u32.u64 	%r16, %rd35;
	setp.ne.s32 	%p5, %r15, %r16;
	selp.u32 	%r17, 1, 0, %p5;
	add.s32 	%r20, %r20, %r17;
	st.global.u32 	[%rd4], %r20;
	add.s64 	%rd37, %rd37, 4;
	cvt.u32.u64 	%r18, %rd37;
	add.s64 	%rd36, %rd36, -7046029254386353131;
	setp.eq.s32 	%p6, %r18, 256;
	@%p6 bra 	$L__BB6_9;
	bra.uni 	$L__BB6_8;
$L__BB6_9:
	membar.sys;
	setp.eq.s32 	%p7, %r2, 8;
	mov.u32 	%r19, %r2;
	@%p7 bra 	$L__BB6_10;
	bra.uni 	$L__BB6_2;
$L__BB6_6:
	st.global.u32 	[%rd4+16], %r19;
$L__BB6_10:
	st.global.u32 	[%rd4+20], %rd5;
$L__BB6_11:
	ret;
}
)ptx"
