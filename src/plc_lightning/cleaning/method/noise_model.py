import torch
from torch import Tensor
from torch.nn import functional as F
from plc_lightning.cleaning.method.fitting import gaussian_penalty as sq, minimise
sp=F.softplus
O=dict(t=6.,tb=4.,k=4.,k0=-1.,sr=1.,pr=5.,r0=-3.,rs=100.,sb=.3,gb=.8,e1=.14,e2=.04,sh=0.,lam=2.,sa=.001,tk=0.,sb0=.3,sbc=.5,ks=1.5,rec=3.,nb=20000,kk=0.)
def margins(s):
    t=s.topk(2,1); return t.indices[:,0],t.values[:,0]-t.values[:,1]
def overlap(s,z):
    C=s.shape[1]; h,m=margins(s); m=m/(m.quantile(.8)+1e-6)
    e=(h.bincount(torch.exp(-5*m),C)+.1)/(h.bincount(minlength=C)+.1); w=z.bincount(minlength=C).float()**O.get('wp',1)
    return float((e*w).sum()/w.sum())
def fit(panel,opinion,z,checked,g,seeded=False):
    C=panel.num_classes; N=len(z); ne=min(N,3000)
    h,m=(torch.cat(c) for c in zip(*(margins(opinion(r)) for r in panel.chunks(N))))
    u=m[:100000].quantile(.8)+1e-6; m=(m/u).double(); tmin=g*(O['t'] if C>2 else O['tb'])
    dis=(h!=z).double(); Z=lambda *a:torch.zeros(a)
    kap=lambda k:g*O['k']*torch.sigmoid(k)
    def parts(i,t,b,bc,r,rc,k):
        pi=torch.sigmoid((tmin+sp(t))*m[i]+b+bc[h[i]]); rho=torch.sigmoid(r+rc[h[i]]+kap(k)*(1-m[i]).clamp(min=0))
        return pi,rho,(1-pi*(1-rho)-(1-pi)*rho/(C-1)).clamp(1e-9,1-1e-9)
    j=slice(0,int(O['nb'])); nj=len(h[j]); tr=((checked>=0)&(h!=z)).nonzero().flatten()[:5000]
    def b(**P):
        l=F.binary_cross_entropy(parts(j,**P)[2],dis[j],reduction='sum')
        if len(tr):
            pi,rho,d=parts(tr,**P); l=l+F.binary_cross_entropy((pi*rho/d).clamp(1e-3,1-1e-3),(checked[tr]==h[tr]).double(),reduction='sum')
        return (l+sq(P['b'],O['sb0']*(C>2)+.05)+sq(P['bc'],O['sbc'])+sq(P['rc'],O['sr'])+sq(P['k']-O['k0'],O['ks'])+sq(P['t'],5)+sq(P['r']-O['r0'],O['rs'])+O['pr']*sp(P['r']+P['rc']).mean())/nj
    B=minimise(b,60,t=Z()+2,b=Z(),bc=Z(C),r=Z()-2,rc=Z(C),k=Z()-1)
    pi,rho,d=parts(slice(None),**B); wt=(dis*pi*rho/d)
    counts=torch.zeros(C,C,dtype=torch.double).index_put_((z,h),wt,accumulate=True); tot=counts.sum(0)
    freq=(z.bincount(minlength=C)+1.).double(); freq/=freq.sum()
    i=panel.sample; si=(opinion(i)/u).double(); si=si-si.mean(1,keepdim=True)
    # recognisable classes
    Y=F.one_hot(z[i],C).double(); Yc=Y-Y.mean(0); sc=si-si.mean(0)
    zs=(Yc*sc).sum(0)/(Yc.norm(dim=0)*sc.norm(dim=0)+1e-12)*len(i)**.5
    rec=torch.where((Y.sum(0)<Y.new_tensor(1))|seeded,1.,torch.sigmoid(3*(zs-O['rec'])))
    def prior(s,t,b,a,**_): return (s*(tmin+sp(t))*a.exp()+b).softmax(1)
    def joint(s,i,be,mix,al,fq,**P):
        p=prior(s,**P); zi=z[i]; own=torch.zeros_like(s).scatter_(1,h[i,None],wt[i,None]); al=al.exp()*C
        f=torch.lerp(freq,torch.full_like(freq,1/C),fq.sigmoid())
        A=((counts[zi]-own).clamp(min=0)+al*f[zi,None]/(1-f))/((tot-own).clamp(min=0)+al)
        e=(s*8*be.sigmoid()).softmax(1); W=torch.lerp(A,(e.gather(1,zi[:,None])/(1-e+1e-9)),mix.sigmoid())
        rho=torch.sigmoid(B['r']+B['rc']+(kap(B['k'])+g*O['kk'])*(1-m[i,None]).clamp(min=0))
        return p*(W*rho*rec[zi,None]).scatter(1,zi[:,None],1-rho.gather(1,zi[:,None]))+1e-30
    P=minimise(lambda **P:-joint(si,i,**P).sum(1).log().mean()+(sq(P['al'],2)+sq(P['fq'],2)+sq(P['be'],2)+sq(P['mix'],2)+sq(P['t'],5))/len(i)+(sq(P['b'],O['sb']*(1.01-g*O['gb']))+sq(P['a'],O['sa']))/ne,25,t=Z()+2,b=Z(C),a=Z(C)if O['sa']>.01 else Z(1),be=Z(),mix=Z()-1,al=Z(),fq=Z())
    info=dict(rho=float(rho.mean()),k=float(kap(B['k'])),t=float(tmin+sp(P['t'])),mix=float(P['mix'].sigmoid()),g=g)
    P['t']=P['t']+g*O['sh']*(P['mix'].sigmoid() if C>2 else 0)
    def post(rows):
        s=(opinion(rows)/u).double(); s=s-s.mean(1,keepdim=True); p=prior(s,**P); l=rows<N
        J=joint(s[l],rows[l],**P); p[l]=J/J.sum(1,keepdim=True); return p.float()
    return post,info
